//go:build cluster

package live

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/aws/mototest"
	"github.com/slipway-project/slipway/internal/aws/sdk"
	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/value"
)

// boot runs user data through the real cloud-init, which reads it from the disk and asks no metadata service.
const boot = `apt-get -qq -y --no-install-recommends install cloud-init >/dev/null 2>&1
echo '{datasource_list: [NoCloud], network: {config: disabled}, ssh_deletekeys: false, disable_root: false, preserve_hostname: true,
  apt: {preserve_sources_list: true}, growpart: {mode: "off"}, resize_rootfs: false, locale: false}' >/etc/cloud/cloud.cfg.d/99-lab.cfg
mkdir -p /var/lib/cloud/seed/nocloud && cd /var/lib/cloud/seed/nocloud
echo 'instance-id: %s' >meta-data
echo %s | base64 -d >user-data
cloud-init schema --config-file user-data
cloud-init init --local && cloud-init init && cloud-init modules --mode config && cloud-init modules --mode final
cat /var/lib/cloud/data/result.json`

// cloud makes lab hosts of the instances that moto only imagines.
type cloud struct {
	site
	client *aws.Client
	// hosts gives the instance that each host is, or "".
	hosts map[string]string
}

func (c cloud) call(action string, pairs ...any) *value.Dict {
	c.Helper()
	answer, err := c.client.Call(context.Background(), action, value.DictOf(pairs...))
	if err != nil {
		c.Fatal(err)
	}
	return answer
}

func (c cloud) group() *value.Dict {
	groups := aws.Items(c.call("autoscaling:DescribeAutoScalingGroups", "AutoScalingGroupNames", []string{"test-compute"}),
		"AutoScalingGroups")
	if len(groups) == 0 {
		return nil
	}
	return groups[0]
}

func (c cloud) launchData() *value.Dict {
	versions := c.call("ec2:DescribeLaunchTemplateVersions",
		"LaunchTemplateName", c.group().GetDict("LaunchTemplate").Get("LaunchTemplateName"))
	return aws.Items(versions, "LaunchTemplateVersions")[0].GetDict("LaunchTemplateData")
}

func (c cloud) follow() {
	var running []string
	for _, reservation := range aws.Items(c.call("ec2:DescribeInstances"), "Reservations") {
		for _, instance := range aws.Items(reservation, "Instances") {
			if instance.GetDict("State").GetString("Name") == "running" {
				running = append(running, instance.GetString("InstanceId"))
			}
		}
	}
	var known, free []string
	for host, id := range c.hosts {
		if id != "" && !slices.Contains(running, id) {
			c.expect(c.lab.Run(c, host, "pgrep -c '^sleeper$' || true"), "0") // it was drained
			c.power(c.lab.Store.Reset, host)
			c.hosts[host] = ""
		} else if known = append(known, id); id == "" {
			free = append(free, host)
		}
	}
	for _, member := range aws.Items(c.group(), "Instances") {
		if id := member.GetString("InstanceId"); !slices.Contains(known, id) && len(free) > 0 {
			c.hosts[free[0]] = id
			data := c.launchData().GetString("UserData")
			if output := c.lab.Run(c, free[0], fmt.Sprintf(boot, id, data)); !strings.Contains(output, "Valid cloud-config") ||
				!strings.Contains(output, `"errors": []`) {
				c.Fatal(output)
			}
			return
		}
	}
}

// run is site.cluster, while instances come and go.
func (c cloud) run(args ...string) (output string) {
	c.Helper()
	exitCodes := make(chan int, 1)
	go func() {
		exitCode, printed := c.try(args...)
		output = printed
		exitCodes <- exitCode
	}()
	for {
		select {
		case exitCode := <-exitCodes:
			if c.follow(); exitCode != 0 {
				c.Fatalf("cluster %v: exit code %d", args, exitCode)
			}
			return output
		case <-time.After(time.Second):
			c.follow()
		}
	}
}

// TestPools also builds its cluster with no bundle: hosts download from a mirror, and pull from a registry.
func TestPools(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes")
	}
	mototest.Start(t)
	connection, err := sdk.Dial(t.Context(), aws.Settings{Region: "eu-west-1"})
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, 3, lab.Settings{Packages: slices.Concat(supply.NodePackages(), supply.BalancerPackages(), []string{"cloud-init"})})
	c := cloud{s, &aws.Client{Connection: connection}, map[string]string{"node2": "", "node3": ""}}
	mirror := standin.Serve(t, standin.Releases(t, standin.Kubernetes), s.lab.MachineAddress())
	image := aws.Items(c.call("ec2:DescribeImages", "Owners", []string{"amazon"}), "Images")[0].GetString("ImageId")
	describe := func(pools string) {
		s.describe(standin.Kubernetes, []int{1}, nil, fromMirror(mirror)+"aws: {region: eu-west-1}\npools: ["+pools+"]\n")
	}
	compute := func(image, tier string) string {
		return fmt.Sprintf("{name: compute, instance_type: m5.large, image: %s, size: {min: 1, max: 2}, labels: {tier: %s}, "+
			"taints: ['batch=only:NoSchedule']}", image, tier)
	}
	poolNodes := func() string {
		return s.kubectl("get", "nodes", "-l", "slipway/pool=compute", "-o",
			`jsonpath={range .items[*]}{.metadata.labels.tier} {.spec.taints[?(@.key=="batch")].value} `+
				`{.status.conditions[?(@.type=="Ready")].status};{end}`)
	}

	describe(compute("ami-0123456789abcdef0", "one"))
	s.expectRefusal("ec2:DescribeImages finds no ami-0123456789abcdef0", "up")
	c.call("ec2:CreateLaunchTemplate", "LaunchTemplateName", "test-compute",
		"LaunchTemplateData", value.DictOf("ImageId", image, "InstanceType", "m5.large"))
	c.call("autoscaling:CreateAutoScalingGroup", "AutoScalingGroupName", "test-compute", "MinSize", 0, "MaxSize", 0,
		"AvailabilityZones", []string{"eu-west-1a"},
		"LaunchTemplate", value.DictOf("LaunchTemplateName", "test-compute"))
	describe(compute(image, "one"))
	s.expectRefusal("lacks this cluster's tag", "up")
	c.call("autoscaling:DeleteAutoScalingGroup", "AutoScalingGroupName", "test-compute")

	if output := c.run("up"); !strings.Contains(output, "compute has 0 of 1 nodes ready; missing: i-") {
		t.Error("up did not name the missing instance")
	}
	s.expect(poolNodes(), "one only True;")
	if !strings.Contains(c.run("up"), "Nothing to change") {
		t.Error("a second 'up' made changes")
	}
	data := c.launchData()
	s.expect(data.GetDict("MetadataOptions").GetString("HttpTokens"), "required")
	if !strings.Contains(value.Repr(c.group().Get("Tags")), "k8s.io/cluster-autoscaler/node-template/taint/batch") {
		t.Errorf("the group's tags are %s", value.Repr(c.group().Get("Tags")))
	}
	printed := standin.Output(t, s.clusterCommand("user-data", "compute"))
	s.expect(base64.StdEncoding.EncodeToString(printed), data.GetString("UserData"))
	t.Logf("the user data has %d bytes", len(printed))
	secret := string(regexp.MustCompile(`token: "[a-z0-9]{6}\.([a-z0-9]{16})"`).FindSubmatch(printed)[1])

	s.kubectl("create", "deployment", "sleeper", "--image", supply.Relocate(standin.Busybox, mirror), "--",
		"sh", "-c", `printf '#!/bin/sh\ntrap exit TERM; sleep 9999 & wait' >/tmp/sleeper; chmod +x /tmp/sleeper; exec /tmp/sleeper`)
	s.kubectl("patch", "deployment", "sleeper", "-p",
		`{"spec": {"template": {"spec": {"tolerations": [{"key": "batch", "operator": "Exists"}]}}}}`)
	s.kubectl("rollout", "status", "deployment/sleeper", "--timeout", "3m")

	describe(compute(image, "two"))
	if plan := s.cluster("up", "--check", "--diff"); !strings.Contains(plan, "tier=two") || strings.Contains(plan, secret) {
		t.Error("the plan hides the user data, or shows the token")
	}
	verbose := s.cluster("up", "--check", "--diff", "-v")
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret)), data.GetString("UserData")[:40]} {
		if strings.Contains(verbose, form) {
			t.Error("-v shows the token")
		}
	}
	c.run("up")
	s.expect(poolNodes(), "two only True;")

	s.expectRefusal("outside the pool's range", "scale", "compute", "3")
	c.run("scale", "compute", "2")
	s.expect(poolNodes(), "two only True;two only True;")
	c.run("scale", "compute", "1")
	s.expect(poolNodes(), "two only True;")

	describe("{name: elsewhere}")
	s.expectRefusal("add --yes", "up")
	c.run("up", "--yes")
	s.expect(poolNodes(), "")
	s.expect(s.kubectl("-n", "kube-system", "get", "secrets", "-l", "slipway/pool", "-o",
		"jsonpath={.items[*].metadata.labels.slipway/pool}"), "elsewhere elsewhere")
	if left := aws.Items(c.call("ec2:DescribeLaunchTemplates"), "LaunchTemplates"); len(left) != 1 ||
		left[0].GetString("LaunchTemplateName") != "test-compute" {
		t.Errorf("only the launch template without the cluster's tag should be left, of %d", len(left))
	}
	if c.group() != nil || c.hosts["node2"]+c.hosts["node3"] != "" {
		t.Errorf("the pool is still there: %v", c.hosts)
	}
}
