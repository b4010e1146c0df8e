// Package pool reads and resizes the Auto Scaling groups behind a cluster's pools. It changes nothing
// that lacks the cluster's tag.
package pool

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	// OwnerTag holds the cluster's name and the start of its authority's hash, so two clusters of one name stay apart.
	OwnerTag = "slipway/cluster"
	// NameTag holds the pool's name.
	NameTag = "slipway/pool"
	// templateTag names the launch template that an instance came from.
	templateTag = "slipway/template"
	// retiringTag tells an instance that we took out of its group from one that a person did.
	retiringTag = "slipway/retiring"
	// These are the most instances that one request takes.
	mostDetached, mostTerminated = 20, 1000
)

var instanceID = regexp.MustCompile(`^i-[0-9a-f]{8,17}$`)

// Group is one pool's launch template, Auto Scaling group and instances.
type Group struct {
	Client *aws.Client
	// Name is that of the group, Pool that of the pool, and Owner the value of OwnerTag.
	Name, Pool, Owner string

	// The rest is set by Refresh.
	Exists bool
	// Template is the name of its launch template.
	Template     string
	Min, Desired int
	Members      []Instance
	// Retiring are out of the group, but still to be drained and terminated.
	Retiring []string

	alive map[string]*value.Dict
	// pending are the members that are still starting.
	pending []string
}

// IsAlive reports whether an instance may still exist. That holds for any machine that is not EC2's.
func (g *Group) IsAlive(id string) bool { return g.alive[id] != nil || !instanceID.MatchString(id) }

// Instance is a member of a group.
type Instance struct {
	ID string
	// IsOutdated is set if it came from another launch template than the group has now.
	IsOutdated bool
}

func (g *Group) call(ctx context.Context, action string, pairs ...any) (*value.Dict, error) {
	return g.Client.Call(ctx, action, value.DictOf(pairs...))
}

func tag(resource *value.Dict, key string) string {
	for _, entry := range aws.Items(resource, "Tags") {
		if entry.GetString("Key") == key {
			return entry.GetString("Value")
		}
	}
	return ""
}

// Refresh reads how the group is now. It fails if the name is that of a group that is not this cluster's.
func (g *Group) Refresh(ctx context.Context) error {
	answer, err := g.call(ctx, "autoscaling:DescribeAutoScalingGroups", "AutoScalingGroupNames", []string{g.Name})
	if err != nil {
		return err
	}
	var group *value.Dict
	for _, group = range aws.Items(answer, "AutoScalingGroups") {
		if !g.owns(group) {
			return diag.Errorf(diag.Pos{}, "autoscaling:DescribeAutoScalingGroups finds the group '%s', which lacks this cluster's tag %s",
				g.Name, OwnerTag).
				WithHint("it is left alone; give the pool another name, or delete it yourself")
		}
	}
	if g.alive, err = g.ownInstances(ctx); err != nil {
		return err
	}
	least, _ := group.Get("MinSize").(int64)
	desired, _ := group.Get("DesiredCapacity").(int64)
	g.Exists, g.Min, g.Desired, g.Members, g.Retiring = group != nil, int(least), int(desired), nil, nil
	g.Template = group.GetDict("LaunchTemplate").GetString("LaunchTemplateName")
	g.pending = nil
	outside := maps.Clone(g.alive)
	for _, member := range aws.Items(group, "Instances") {
		id, state := member.GetString("InstanceId"), member.GetString("LifecycleState")
		if g.alive[id] != nil && (state == "InService" || state == "Pending") {
			g.Members = append(g.Members, Instance{ID: id, IsOutdated: tag(g.alive[id], templateTag) != g.Template})
		}
		if state == "Pending" {
			g.pending = append(g.pending, id)
		}
		if state != "Detaching" && state != "Detached" { // one on standby may have the tag from a Retire that failed
			delete(outside, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(outside)) {
		if tag(outside[id], retiringTag) != "" {
			g.Retiring = append(g.Retiring, id)
		}
	}
	return nil
}

func (g *Group) owns(resource *value.Dict) bool {
	return g.Owner != "" && tag(resource, OwnerTag) == g.Owner && tag(resource, NameTag) == g.Pool
}

// listOwn asks EC2 for what has the pool's tags.
func (g *Group) listOwn(ctx context.Context, action, list string) ([]*value.Dict, error) {
	if g.Owner == "" {
		return nil, nil
	}
	filter := func(key, wanted string) value.Value {
		return value.DictOf("Name", "tag:"+key, "Values", []string{wanted})
	}
	answer, err := g.call(ctx, action, "Filters", value.NewList(filter(OwnerTag, g.Owner), filter(NameTag, g.Pool)))
	return aws.Items(answer, list), err
}

func (g *Group) ownInstances(ctx context.Context) (map[string]*value.Dict, error) {
	instances := map[string]*value.Dict{}
	reservations, err := g.listOwn(ctx, "ec2:DescribeInstances", "Reservations")
	for _, reservation := range reservations {
		for _, instance := range aws.Items(reservation, "Instances") {
			if state := instance.GetDict("State").GetString("Name"); g.owns(instance) && state != "terminated" && state != "shutting-down" {
				instances[instance.GetString("InstanceId")] = instance
			}
		}
	}
	return instances, err
}

// RootDevice checks that an image exists, and names its first disk.
func (g *Group) RootDevice(ctx context.Context, image string) (string, error) {
	answer, err := g.call(ctx, "ec2:DescribeImages", "ImageIds", []string{image})
	if found := aws.Items(answer, "Images"); len(found) > 0 {
		return found[0].GetString("RootDeviceName"), nil
	} else if err != nil && !aws.IsNotFound(err) {
		return "", err
	}
	return "", diag.Errorf(diag.Pos{}, "ec2:DescribeImages finds no %s in %s", image, g.Client.Region).
		WithHint("an image's ID holds in one region only")
}

// Retire takes members out of the group, still running. The group either replaces them, or shrinks.
func (g *Group) Retire(ctx context.Context, ids []string, shrinks bool) error {
	if err := g.checkOwn("autoscaling:DetachInstances", ids); err != nil {
		return err
	}
	// AWS detaches no instance that is still starting. It has no pods to drain, so it is ended at once.
	var running []string
	for _, id := range ids {
		if !slices.Contains(g.pending, id) {
			running = append(running, id)
		} else if _, err := g.call(ctx, "autoscaling:TerminateInstanceInAutoScalingGroup", "InstanceId", id,
			"ShouldDecrementDesiredCapacity", shrinks); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(running, mostDetached) {
		if _, err := g.call(ctx, "ec2:CreateTags", "Resources", batch,
			"Tags", value.NewList(value.DictOf("Key", retiringTag, "Value", "true"))); err != nil {
			return err
		}
		if _, err := g.call(ctx, "autoscaling:DetachInstances", "AutoScalingGroupName", g.Name, "InstanceIds", batch,
			"ShouldDecrementDesiredCapacity", shrinks); err != nil {
			return err
		}
	}
	return nil
}

// Terminate ends instances that are retiring.
func (g *Group) Terminate(ctx context.Context, ids []string) error {
	err := g.checkOwn("ec2:TerminateInstances", ids)
	for batch := range slices.Chunk(ids, mostTerminated) {
		if err == nil {
			_, err = g.call(ctx, "ec2:TerminateInstances", "InstanceIds", batch)
		}
	}
	return err
}

// checkOwn refuses any instance on which Refresh has not seen the pool's tags.
func (g *Group) checkOwn(action string, ids []string) error {
	for _, id := range ids {
		if g.alive[id] == nil {
			return diag.Errorf(diag.Pos{}, "%s was not called for %s, which lacks this cluster's tag %s", action, id, OwnerTag).
				WithHint("run the command again")
		}
	}
	return nil
}

// Set changes one of the group's sizes: MinSize or DesiredCapacity.
func (g *Group) Set(ctx context.Context, size string, count int) error {
	if !g.Exists { // whatever has the name by now has not been seen to be ours
		return diag.Errorf(diag.Pos{}, "autoscaling:DescribeAutoScalingGroups finds no group '%s'", g.Name).WithHint("run 'slipway cluster up'")
	}
	_, err := g.call(ctx, "autoscaling:UpdateAutoScalingGroup", "AutoScalingGroupName", g.Name, size, count)
	return err
}

// Delete removes the group, which must be empty.
func (g *Group) Delete(ctx context.Context) (err error) {
	if g.Exists {
		_, err = g.call(ctx, "autoscaling:DeleteAutoScalingGroup", "AutoScalingGroupName", g.Name)
	}
	if err == nil {
		g.Exists, g.Template = false, ""
	}
	return err
}

// DeleteOldTemplates removes the pool's launch templates but for the group's own, and names them.
func (g *Group) DeleteOldTemplates(ctx context.Context) (deleted []string, err error) {
	if g.Exists && g.Template == "" { // someone has made it start instances some other way, perhaps from one of these
		return nil, nil
	}
	templates, err := g.listOwn(ctx, "ec2:DescribeLaunchTemplates", "LaunchTemplates")
	for _, template := range templates {
		if name := template.GetString("LaunchTemplateName"); err == nil && name != g.Template && g.owns(template) {
			_, err = g.call(ctx, "ec2:DeleteLaunchTemplate", "LaunchTemplateName", name)
			deleted = append(deleted, name)
		}
	}
	return deleted, err
}
