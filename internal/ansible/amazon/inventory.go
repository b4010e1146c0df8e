package amazon

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// Source is an aws_ec2 inventory source.
type Source struct {
	Dial aws.Dialer
	// Settings are rendered, and leave out those that make variables and groups.
	Settings *value.Dict
	// Filter passes a value through Jinja filters, such as "upper | trim".
	Filter func(v value.Value, filters string) (value.Value, error)
	Warn   func(string)
}

// Host is an instance under one of its names.
type Host struct {
	Name string
	Vars *value.Dict
}

func sourceOptions() []option {
	options := connectionOptions(false)
	options[1] = options[1].also("aws_profile", "boto_profile")
	return append(options,
		text("assume_role_arn").also("iam_role_arn"), texts("regions"), dict("filters"), dicts("include_filters"), dicts("exclude_filters"),
		typed(module.List, module.Raw, "hostnames", nil), flag("allow_duplicated_hosts"), flag("strict_permissions").or(true),
		text("hostvars_prefix"), text("hostvars_suffix"), flag("use_contrib_script_compatible_ec2_tag_keys"),
		flag("use_ssm_inventory"), flag("route53_enabled"), flag("cache"),
		text("cache_plugin"), text("cache_timeout"), text("cache_connection"), text("cache_prefix"))
}

// SourceOptions returns the names that a Source's settings may have.
func SourceOptions() (names []string) {
	for _, o := range sourceOptions() {
		names = append(append(names, o.Name), o.Aliases...)
	}
	return names
}

// Hosts lists the instances, in the order of their IDs.
func (s Source) Hosts(ctx context.Context) (hosts []Host, err error) {
	args, err := bind(module.Spec{Name: "aws_ec2", Options: declared(sourceOptions())}, sourceOptions(), s.Settings)
	if err != nil {
		return nil, err
	}
	j := &job{ctx: ctx, args: args, warn: s.Warn}
	for _, name := range []string{"use_ssm_inventory", "route53_enabled"} {
		if j.flag(name) {
			j.fail("the option %s of aws_ec2 is not supported", name).at(name).
				hint("use a script that prints the output of ansible-inventory --list")
			return nil, j.err
		}
	}
	if j.flag("cache") {
		s.Warn("aws_ec2 keeps no cache: it asks AWS each time")
	}
	for _, instance := range s.instances(j) {
		for _, name := range s.names(j, instance) {
			hosts = append(hosts, Host{name, hostVars(j, instance)})
		}
	}
	return hosts, j.err
}

// inRegion returns a job of its own for one region.
func (s Source) inRegion(j *job, region string) *job {
	settings := settingsFrom(j.args, nil, false, "")
	settings.Region, settings.RoleARN = cmp.Or(region, settings.Region, settings.Getenv("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1"), j.text("assume_role_arn")
	client, err := connect(j.ctx, s.Dial, settings)
	return &job{ctx: j.ctx, args: j.args, client: client, err: err}
}

func (s Source) instances(j *job) []*value.Dict {
	regions := j.texts("regions")
	if len(regions) == 0 {
		asking := s.inRegion(j, "")
		regions = column(asking.list("ec2:DescribeRegions", "Regions"), "RegionName")
		j.note(asking.err)
	}
	found, failures := make([][]*value.Dict, len(regions)), make([]error, len(regions))
	var group sync.WaitGroup
	for i, region := range regions {
		group.Go(func() {
			regional := s.inRegion(j, region)
			found[i] = selectInstances(regional)
			failures[i] = regional.err
		})
	}
	group.Wait()
	for i, err := range failures {
		if aws.IsDenied(err) && !j.flag("strict_permissions") {
			found[i] = nil
		} else {
			j.note(err)
		}
	}
	instances := slices.Concat(found...)
	slices.SortStableFunc(instances, func(a, b *value.Dict) int { return cmp.Compare(a.GetString("InstanceId"), b.GetString("InstanceId")) })
	return slices.CompactFunc(instances, func(a, b *value.Dict) bool { return a.Get("InstanceId") == b.Get("InstanceId") })
}

func selectInstances(j *job) []*value.Dict {
	matching := func(sets []*value.Dict) (instances []*value.Dict) {
		for _, filters := range sets {
			living := value.DictOf("instance-state-name", livingStates())
			living.Update(filters)
			instances = append(instances, j.reservedInstances(living)...)
		}
		return instances
	}
	excluded := map[string]bool{}
	for _, id := range column(matching(aws.Items(j.args, "exclude_filters")), "InstanceId") {
		excluded[id] = true
	}
	included := aws.Items(j.args, "include_filters")
	if j.flag("filters") || len(included) == 0 {
		included = append(included, j.args.GetDict("filters"))
	}
	return slices.DeleteFunc(matching(included), func(instance *value.Dict) bool { return excluded[instance.GetString("InstanceId")] })
}

func hostVars(j *job, instance *value.Dict) *value.Dict {
	vars := described(instance)
	if placement := vars.GetDict("placement"); placement.GetString("availability_zone") != "" {
		zone := placement.GetString("availability_zone")
		placement.Set("region", zone[:len(zone)-1])
	}
	if j.flag("use_contrib_script_compatible_ec2_tag_keys") {
		for key, v := range tagsOf(instance).All() {
			vars.Set("ec2_tag_"+value.Str(key), v)
		}
	}
	named := value.NewDict(vars.Len())
	for key, v := range vars.All() {
		named.Set(j.text("hostvars_prefix")+value.Str(key)+j.text("hostvars_suffix"), v)
	}
	return named
}
