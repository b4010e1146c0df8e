package pool

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

const (
	ours      = "{Key: slipway/cluster, Value: prod-1}, {Key: slipway/pool, Value: compute}"
	namesakes = "{Key: slipway/cluster, Value: prod-2}, {Key: slipway/pool, Value: compute}"
	otherPool = "{Key: slipway/cluster, Value: prod-1}, {Key: slipway/pool, Value: infra}"
	current   = ours + ", {Key: slipway/template, Value: new}"
	retiring  = current + ", {Key: slipway/retiring, Value: 'true'}"
)

// account answers each listing in full, whatever its filters, and notes every other call.
type account struct {
	group, instances, templates string
	changes                     []string
}

func (a *account) send(_ context.Context, action string, input *value.Dict) (*value.Dict, error) {
	if !aws.IsRead(action) {
		a.changes = append(a.changes, action+" "+pyjson.Show(input, 0))
		return &value.Dict{}, nil
	} else if action == "ec2:DescribeImages" {
		return nil, &aws.Refusal{Code: "InvalidAMIID.NotFound"}
	}
	answer, err := yaml.Decode(fmt.Appendf(nil, "{AutoScalingGroups: [%s], Reservations: [{Instances: [%s]}], LaunchTemplates: [%s]}",
		a.group, a.instances, a.templates))
	dict, _ := answer.(*value.Dict)
	return dict, err
}

func group(tags string, members ...string) string {
	for i, member := range members {
		id, state, _ := strings.Cut(member, " ")
		members[i] = "{InstanceId: " + id + ", LifecycleState: " + state + "}"
	}
	return "{MinSize: 1, DesiredCapacity: 3, LaunchTemplate: {LaunchTemplateName: new}, Tags: [" + tags + "], Instances: [" +
		strings.Join(members, ", ") + "]}"
}

func instance(id, state, tags string) string {
	return "{InstanceId: " + id + ", State: {Name: " + state + "}, Tags: [" + tags + "]},"
}

func (a *account) open(owner string) *Group {
	return &Group{Client: &aws.Client{Connection: &aws.Connection{Region: "eu-west-1", Send: a.send}},
		Name: "prod-compute", Pool: "compute", Owner: owner}
}

func (a *account) refreshed(t *testing.T) *Group {
	t.Helper()
	g := a.open("prod-1")
	if err := g.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	return g
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRefreshSortsInstances(t *testing.T) {
	a := &account{
		group: group(ours, "i-new InService", "i-old Pending", "i-going Detaching", "i-parked Standby", "i-00000001 InService",
			"i-theirs InService"),
		instances: instance("i-new", "running", current) + instance("i-old", "pending", ours) + instance("i-going", "running", retiring) +
			instance("i-out", "stopped", retiring) + instance("i-parked", "running", retiring) + instance("i-00000002", "running", current) +
			instance("i-00000001", "shutting-down", retiring) +
			instance("i-theirs", "running", namesakes+", {Key: slipway/retiring, Value: 'true'}"),
	}
	g := a.refreshed(t)
	expect(t, []any{g.Exists, g.Min, g.Desired, g.Template}, []any{true, 1, 3, "new"})
	expect(t, g.Members, []Instance{{"i-new", false}, {"i-old", true}})
	expect(t, g.Retiring, []string{"i-going", "i-out"})
	expect(t, []bool{g.IsAlive("i-00000001"), g.IsAlive("i-00000002"), g.IsAlive("a-machine-elsewhere")}, []bool{false, true, true})
	expect(t, len(a.changes), 0)
}

func TestOnlyWhatHasOurTagsIsChanged(t *testing.T) {
	for _, c := range []struct{ owner, tags string }{{"prod-1", ""}, {"prod-1", namesakes}, {"prod-1", otherPool},
		{"", "{Key: slipway/pool, Value: compute}"}} {
		a := &account{group: group(c.tags, "i-1 InService"), instances: instance("i-1", "running", c.tags),
			templates: "{LaunchTemplateName: old, Tags: [" + c.tags + "]}"}
		g := a.open(c.owner)
		expectError(t, g.Refresh(t.Context()), "'prod-compute', which lacks this cluster's tag")
		expectError(t, g.Set(t.Context(), "DesiredCapacity", 0), "finds no group")
		expect(t, g.Delete(t.Context()), nil)

		a.group = ""
		expect(t, g.Refresh(t.Context()), nil)
		expectError(t, g.Retire(t.Context(), []string{"i-1"}, true), "DetachInstances was not called for i-1")
		expectError(t, g.Terminate(t.Context(), []string{"i-1"}), "TerminateInstances was not called for i-1")
		deleted, err := g.DeleteOldTemplates(t.Context())
		expect(t, []any{len(deleted), err, a.changes}, []any{0, nil, []string(nil)})
	}
}

func TestResizing(t *testing.T) {
	a := &account{group: group(ours, "i-1 InService"), instances: instance("i-1", "running", current)}
	g, ids := a.refreshed(t), []string{"i-1"}
	expect(t, []error{g.Retire(t.Context(), ids, true), g.Set(t.Context(), "MinSize", 0), g.Terminate(t.Context(), ids),
		g.Delete(t.Context())}, make([]error, 4))
	expect(t, a.changes, []string{
		`ec2:CreateTags {"Resources": ["i-1"], "Tags": [{"Key": "slipway/retiring", "Value": "true"}]}`, // first, so that a later run finds it
		`autoscaling:DetachInstances {"AutoScalingGroupName": "prod-compute", "InstanceIds": ["i-1"], "ShouldDecrementDesiredCapacity": true}`,
		`autoscaling:UpdateAutoScalingGroup {"AutoScalingGroupName": "prod-compute", "MinSize": 0}`,
		`ec2:TerminateInstances {"InstanceIds": ["i-1"]}`,
		`autoscaling:DeleteAutoScalingGroup {"AutoScalingGroupName": "prod-compute"}`,
	})
}

func TestPendingInstanceIsNotDetached(t *testing.T) {
	a := &account{group: group(ours, "i-1 Pending"), instances: instance("i-1", "pending", current)}
	expect(t, a.refreshed(t).Retire(t.Context(), []string{"i-1"}, true), nil)
	expect(t, a.changes, []string{
		`autoscaling:TerminateInstanceInAutoScalingGroup {"InstanceId": "i-1", "ShouldDecrementDesiredCapacity": true}`,
	})
}

func TestRequestsKeepToTheLimits(t *testing.T) {
	a, ids := &account{group: group(ours)}, make([]string, 1001)
	for i := range ids {
		ids[i] = fmt.Sprint("i-", i)
		a.instances += instance(ids[i], "running", ours)
	}
	g := a.refreshed(t)
	expect(t, []error{g.Retire(t.Context(), ids[:21], false), g.Terminate(t.Context(), ids)}, make([]error, 2))
	var sizes []int
	for _, change := range a.changes {
		sizes = append(sizes, strings.Count(change, `"i-`))
	}
	expect(t, sizes, []int{20, 20, 1, 1, 1000, 1})
}

func TestTheTemplateInUseIsKept(t *testing.T) {
	templates := "{LaunchTemplateName: old, Tags: [" + ours + "]}, {LaunchTemplateName: new, Tags: [" + ours + "]}"
	for described, want := range map[string]string{group(ours): "old", "": "old new", "{Tags: [" + ours + "]}": ""} {
		a := &account{group: described, templates: templates}
		deleted, err := a.refreshed(t).DeleteOldTemplates(t.Context())
		expect(t, []any{strings.Join(deleted, " "), len(a.changes), err}, []any{want, len(deleted), nil})
	}
}

func TestUnknownImage(t *testing.T) {
	_, err := new(account).open("prod-1").RootDevice(t.Context(), "ami-01234567")
	expectError(t, err, "ec2:DescribeImages finds no ami-01234567 in eu-west-1")
}
