package amazon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// slowGroup is a group whose instances take time to start and keep the version they started with,
// as on AWS and unlike on moto.
type slowGroup struct {
	desired, most int64
	members       []slowMember
	launched      int
	// bootTime is how long a new instance is pending. fewest is the lowest number that was ever in service.
	bootTime time.Duration
	fewest   int
	warning  string
}

type slowMember struct {
	id, version string
	ready       time.Time
}

func (g *slowGroup) send(_ context.Context, action string, input *value.Dict) (*value.Dict, error) {
	switch action {
	case "ec2:DescribeLaunchTemplates":
		return value.DictOf("LaunchTemplates", value.NewList(value.DictOf("LaunchTemplateId", "lt-1", "LatestVersionNumber", 2))), nil
	case "autoscaling:UpdateAutoScalingGroup":
		g.desired, g.most = integer(input, "DesiredCapacity"), integer(input, "MaxSize")
	case "autoscaling:TerminateInstanceInAutoScalingGroup":
		g.members = slices.DeleteFunc(g.members, func(m slowMember) bool { return m.id == input.Get("InstanceId") })
		if input.Get("ShouldDecrementDesiredCapacity") == true {
			g.desired--
		}
	}
	for int64(len(g.members)) < g.desired {
		g.launched++
		g.members = append(g.members, slowMember{fmt.Sprint("new-", g.launched), "2", time.Now().Add(g.bootTime)})
	}
	template := func(version string) *value.Dict { return value.DictOf("LaunchTemplateId", "lt-1", "Version", version) }
	group := value.DictOf("DesiredCapacity", g.desired, "MaxSize", g.most, "LaunchTemplate", template("$Latest"), "HealthCheckType", "EC2",
		"HealthCheckGracePeriod", 300, "DefaultCooldown", 300, "TerminationPolicies", []string{"Default"},
		"Instances", listOf(g.members, func(m slowMember) *value.Dict {
			state := map[bool]string{true: "Pending", false: "InService"}[time.Now().Before(m.ready)]
			return value.DictOf("InstanceId", m.id, "HealthStatus", "Healthy", "LifecycleState", state, "LaunchTemplate", template(m.version))
		}))
	g.fewest = min(g.fewest, len(viable(aws.Items(group, "Instances"))))
	return value.DictOf("AutoScalingGroups", value.NewList(group)), nil
}

func (g *slowGroup) replaceAll(t *testing.T, batch int) *job {
	d := scaleGroupModule()
	d.Options = declared(d.options)
	args, err := bind(d.Spec, d.options, value.DictOf("name", "pool", "replace_all_instances", true, "replace_batch_size", batch,
		"launch_template", value.DictOf("launch_template_name", "pool", "version", "$Latest")))
	if err != nil {
		t.Fatal(err)
	}
	j := &job{ctx: t.Context(), args: args, warn: func(text string) { g.warning = text }, client: &aws.Client{Connection: &aws.Connection{Send: g.send}}}
	d.run(j)
	return j
}

func newSlowGroup(versions string, bootTime time.Duration) *slowGroup {
	g := &slowGroup{desired: int64(len(versions)), most: int64(len(versions)), bootTime: bootTime, fewest: len(versions)}
	for i, version := range versions {
		g.members = append(g.members, slowMember{id: fmt.Sprint("old-", i), version: string(version)})
	}
	return g
}

func TestReplacingKeepsTheGroupAtStrength(t *testing.T) {
	for _, versions := range []string{"1", "22", "111", "12121", "1111111"} {
		for batch := 1; batch <= 4; batch++ {
			synctest.Test(t, func(t *testing.T) {
				g, size, outdated := newSlowGroup(versions, time.Minute), len(versions), strings.Count(versions, "1")
				j := g.replaceAll(t, batch)
				stale := slices.ContainsFunc(g.members, func(m slowMember) bool { return m.version != "2" })
				if j.err != nil || j.changed != (outdated > 0) || stale || g.launched != outdated ||
					g.fewest != size || len(g.members) != size || g.desired != int64(size) || g.most != int64(size) {
					t.Errorf("%s in batches of %d: %+v, %v", versions, batch, g, j.err)
				}
				if again := g.replaceAll(t, batch); again.changed {
					t.Errorf("%s: a second run changed something", versions)
				}
			})
		}
	}
}

func TestNothingIsTerminatedIfNewInstancesDoNotStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newSlowGroup("111", time.Hour)
		j := g.replaceAll(t, 2)
		if j.err == nil || !strings.Contains(j.err.Error(), "Waited too long") || g.fewest != 3 || g.desired != 5 || !strings.Contains(g.warning, "desired_capacity 3") {
			t.Errorf("%+v, %v", g, j.err)
		}
	})
}
