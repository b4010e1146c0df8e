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
	// retiringTag tells an instance that we took out of its group from one that a person did.
	retiringTag = "slipway/retiring"
	// mostDetached is the most that one request takes.
	mostDetached = 20
)

var instanceID = regexp.MustCompile(`^i-[0-9a-f]{8,17}$`)

// Group is one pool's launch template, Auto Scaling group and instances.
type Group struct {
	Client *aws.Client
	// Name is that of the template and of the group, Pool that of the pool, and Owner the value of OwnerTag.
	Name, Pool, Owner string

	// The rest is set by Refresh.
	HasTemplate, Exists bool
	Min, Desired        int
	Members             []Instance
	// Retiring are out of the group, but still to be drained and terminated.
	Retiring []string

	alive map[string]*value.Dict
}

// IsAlive reports whether an instance may still exist. That holds for any machine that is not EC2's.
func (g *Group) IsAlive(id string) bool { return g.alive[id] != nil || !instanceID.MatchString(id) }

// Instance is a member of a group.
type Instance struct {
	ID string
	// IsOutdated is set if it came from another launch template or version than the group has now.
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

// findOwn returns the resource of the group's name, if there is one, and fails if that is not this cluster's.
func (g *Group) findOwn(ctx context.Context, what, action, list, filter string) (*value.Dict, error) {
	answer, err := g.call(ctx, action, filter, []string{g.Name})
	found := aws.Items(answer, list)
	switch {
	case err != nil && !aws.IsNotFound(err):
		return nil, err
	case len(found) == 0:
		return nil, nil
	case g.Owner == "" || tag(found[0], OwnerTag) != g.Owner || tag(found[0], NameTag) != g.Pool:
		return nil, diag.Errorf(diag.Pos{}, "%s finds the %s '%s', which lacks this cluster's tag %s", action, what, g.Name, OwnerTag).
			WithHint("it is left alone; give the pool another name, or delete it yourself")
	}
	return found[0], nil
}

// Refresh reads how the group is now.
func (g *Group) Refresh(ctx context.Context) error {
	template, err := g.findOwn(ctx, "launch template", "ec2:DescribeLaunchTemplates", "LaunchTemplates", "LaunchTemplateNames")
	if err != nil {
		return err
	}
	group, err := g.findOwn(ctx, "group", "autoscaling:DescribeAutoScalingGroups", "AutoScalingGroups", "AutoScalingGroupNames")
	if err != nil {
		return err
	}
	tagged, err := g.taggedInstances(ctx)
	if err != nil {
		return err
	}
	least, _ := group.Get("MinSize").(int64)
	desired, _ := group.Get("DesiredCapacity").(int64)
	g.HasTemplate, g.Exists, g.Min, g.Desired, g.Members, g.Retiring = template != nil, group != nil, int(least), int(desired), nil, nil
	g.alive = maps.Clone(tagged)
	current := group.GetDict("LaunchTemplate")
	for _, member := range aws.Items(group, "Instances") {
		id, own := member.GetString("InstanceId"), member.GetDict("LaunchTemplate")
		if state := member.GetString("LifecycleState"); tagged[id] != nil && (state == "InService" || state == "Pending") {
			isCurrent := own.GetString("LaunchTemplateId") == current.GetString("LaunchTemplateId") && own.GetString("Version") == current.GetString("Version")
			g.Members = append(g.Members, Instance{ID: id, IsOutdated: !isCurrent})
			delete(tagged, id)
		}
	}
	for id, instance := range tagged {
		if tag(instance, retiringTag) != "" {
			g.Retiring = append(g.Retiring, id)
		}
	}
	slices.Sort(g.Retiring)
	return nil
}

func (g *Group) taggedInstances(ctx context.Context) (map[string]*value.Dict, error) {
	instances := map[string]*value.Dict{}
	if g.Owner == "" {
		return instances, nil
	}
	filter := func(name string, values ...string) value.Value { return value.DictOf("Name", name, "Values", values) }
	answer, err := g.call(ctx, "ec2:DescribeInstances", "Filters", value.NewList(
		filter("tag:"+OwnerTag, g.Owner), filter("tag:"+NameTag, g.Pool), filter("instance-state-name", "pending", "running", "stopping", "stopped")))
	for _, reservation := range aws.Items(answer, "Reservations") {
		for _, instance := range aws.Items(reservation, "Instances") {
			instances[instance.GetString("InstanceId")] = instance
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
	return "", diag.Errorf(diag.Pos{}, "ec2:DescribeImages finds no %s in %s", image, g.Client.Region).WithHint("an image's ID holds in one region only")
}

// Retire takes members out of the group, still running. The group either replaces them, or shrinks.
func (g *Group) Retire(ctx context.Context, ids []string, shrinks bool) error {
	for batch := range slices.Chunk(ids, mostDetached) {
		if _, err := g.call(ctx, "ec2:CreateTags", "Resources", batch, "Tags", value.NewList(value.DictOf("Key", retiringTag, "Value", "true"))); err != nil {
			return err
		}
		if _, err := g.call(ctx, "autoscaling:DetachInstances", "AutoScalingGroupName", g.Name, "InstanceIds", batch, "ShouldDecrementDesiredCapacity", shrinks); err != nil {
			return err
		}
	}
	return nil
}

// Terminate ends instances that are retiring.
func (g *Group) Terminate(ctx context.Context, ids []string) error {
	_, err := g.call(ctx, "ec2:TerminateInstances", "InstanceIds", ids)
	return err
}

// Set changes one of the group's sizes: MinSize or DesiredCapacity.
func (g *Group) Set(ctx context.Context, size string, count int) error {
	_, err := g.call(ctx, "autoscaling:UpdateAutoScalingGroup", "AutoScalingGroupName", g.Name, size, count)
	return err
}

// Delete removes the group, which must be empty, and its template.
func (g *Group) Delete(ctx context.Context) (err error) {
	if g.Exists {
		_, err = g.call(ctx, "autoscaling:DeleteAutoScalingGroup", "AutoScalingGroupName", g.Name)
	}
	if err == nil && g.HasTemplate {
		_, err = g.call(ctx, "ec2:DeleteLaunchTemplate", "LaunchTemplateName", g.Name)
	}
	return err
}
