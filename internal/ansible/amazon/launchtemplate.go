package amazon

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// launchDataOptions go into a version as they are.
func launchDataOptions() []option {
	return []option{
		text("image_id", "The image."), text("instance_type", "Such as `m5.large`."), text("key_name", "The key pair."),
		text("user_data", "In base64. At most 16 KB before that."), metadataOption(),
		texts("security_group_ids", "Security groups, by ID."), texts("security_groups", "Those of the default VPC, by name."),
		dicts("block_device_mappings", "Disks.").with(text("device_name"), text("no_device"), text("virtual_name"), dict("ebs").with(
			flag("delete_on_termination"), flag("encrypted"), number("iops"), text("kms_key_id"), text("snapshot_id"),
			number("volume_size"), text("volume_type"), number("throughput"))),
		dicts("network_interfaces", "Interfaces.").with(
			flag("associate_public_ip_address"), flag("delete_on_termination"), text("description"), number("device_index"), texts("groups"),
			number("ipv6_address_count"), texts("ipv6_addresses"), text("network_interface_id"), text("private_ip_address"), text("subnet_id")),
		dict("instance_market_options", "For Spot.").with(text("market_type"), dict("spot_options").with(
			number("block_duration_minutes"), text("instance_interruption_behavior").oneOf("hibernate", "stop", "terminate"),
			text("max_price"), text("spot_instance_type").oneOf("one-time", "persistent"))),
		dict("placement", "Where it runs.").with(text("affinity"), text("availability_zone"), text("group_name"), text("host_id"), text("tenancy")),
		dict("cpu_options", "Its processors.").with(number("core_count"), number("threads_per_core")),
		dict("credit_specification", "For burstable types.").with(text("cpu_credits")), dict("monitoring", "Detailed metrics.").with(flag("enabled")),
		flag("disable_api_termination", "Protect instances from termination."), flag("ebs_optimized", "Dedicated bandwidth to disks."),
		text("instance_initiated_shutdown_behavior", "What a shutdown does.").oneOf("stop", "terminate"),
		text("kernel_id", "For a paravirtual image."), text("ram_disk_id", "For a paravirtual image."),
	}
}

func launchTemplateModule() definition {
	return definition{
		Spec: module.Spec{
			Name: "ec2_launch_template", Summary: "Keep or remove a launch template. Each change is a new version",
			RequiredOneOf: [][]string{{"template_name", "template_id"}},
		},
		options: append(launchDataOptions(),
			text("template_name", "Its name.").also("name"), text("template_id", "Finds it by ID.").also("id"),
			text("default_version", "A number, `latest`, or empty to leave it.").or("latest"),
			text("source_version", "The version whose other settings a new one inherits: a number, `latest`, or empty for none.").or("latest"),
			text("version_description", "Of the new version.").or(""), text("iam_instance_profile", "A name or an ARN."),
			dicts("tag_specifications", "Tags for what it starts.").with(
				text("resource_type").oneOf("instance", "volume", "network-interface", "spot-instances-request").or("instance"), dict("tags")),
			typed(module.List, module.Int, "versions_to_delete", []string{"With `state: absent`, remove only these."}),
			stateOption(), tagsOption(), purgeTagsOption()),
		run: runLaunchTemplate,
	}
}

// launchTemplate is a template with its versions. Its Dict is nil if there is none.
type launchTemplate struct {
	*value.Dict
	versions []*value.Dict
}

func (t launchTemplate) id() string    { return t.GetString("LaunchTemplateId") }
func (t launchTemplate) latest() int64 { return integer(t.Dict, "LatestVersionNumber") }

func (t launchTemplate) version(number int64) *value.Dict {
	return first(where(t.versions, "VersionNumber", number))
}

func (j *job) findTemplate(id, name string) *value.Dict {
	if id != "" {
		return first(j.find("ec2:DescribeLaunchTemplates", "LaunchTemplates", "LaunchTemplateIds", []string{id}))
	}
	return first(j.find("ec2:DescribeLaunchTemplates", "LaunchTemplates", "LaunchTemplateNames", []string{name}))
}

func readTemplate(j *job) launchTemplate {
	t := launchTemplate{Dict: j.findTemplate(j.text("template_id"), j.text("template_name"))}
	if t.Dict != nil {
		t.versions = j.list("ec2:DescribeLaunchTemplateVersions", "LaunchTemplateVersions", "LaunchTemplateId", t.id(), "MaxResults", 200)
	}
	return t
}

func runLaunchTemplate(j *job) *value.Dict {
	if j.absent() {
		return removeTemplate(j, readTemplate(j))
	}
	data := launchData(j)
	t, latest, preferred := readTemplate(j), int64(1), int64(1)
	if t.Dict == nil {
		if j.has("template_id") {
			j.fail("ec2:DescribeLaunchTemplates finds no %s in %s", j.text("template_id"), j.client.Region).hint("to make one, give only its name")
		}
		j.showLaunchDiff(j.text("template_name"), nil, data)
		j.call("ec2:CreateLaunchTemplate", "LaunchTemplateName", j.arg("template_name"), "LaunchTemplateData", data,
			"VersionDescription", j.arg("version_description"), "TagSpecifications", tagSpecifications(j.wantedTags(false), "launch-template"))
		if j.check {
			return value.DictOf("msg", "Would have created launch template if not in check mode.")
		}
	} else {
		versionNumber(j, "default_version", 0) // a mistake in it should stop the task before any change
		latest = keepVersion(j, t, data)
		preferred = keepDefault(j, t, versionNumber(j, "default_version", latest))
		j.keepTags(t.id(), j.wantedTags(false))
		if j.check && latest != t.latest() {
			return value.DictOf("msg", "Would have created launch template version if not in check mode.")
		}
	}
	j.settle("the launch template's versions", func() bool {
		t = readTemplate(j)
		return t.latest() >= latest && t.version(t.latest()) != nil && integer(t.Dict, "DefaultVersionNumber") == preferred
	})
	preferred = integer(t.Dict, "DefaultVersionNumber")
	return value.DictOf("template", templateResult(t.Dict), "versions", listOf(t.versions, snake),
		"default_template", snake(t.version(preferred)), "latest_template", snake(t.version(t.latest())),
		"default_version", preferred, "latest_version", t.latest())
}

func templateResult(template *value.Dict) *value.Dict {
	if template.Has("Tags") {
		return described(template)
	}
	return snake(template)
}

func launchData(j *job) *value.Dict {
	data := &value.Dict{}
	for _, o := range launchDataOptions() {
		data.Set(o.Name, j.arg(o.Name))
	}
	data = camel(data)
	if j.has("user_data") {
		plain, ok := decodeBase64(j.text("user_data"))
		if !ok {
			j.fail("ec2:CreateLaunchTemplate takes user data in base64, and this is not").at("user_data").hint("end the template with '| b64encode'")
		}
		data.Set("UserData", j.encodeUserData("ec2:CreateLaunchTemplate", plain))
	}
	for _, adapter := range aws.Items(data, "NetworkInterfaces") {
		if adapter.Has("Ipv6Addresses") {
			adapter.Set("Ipv6Addresses", ipv6List(textsIn(adapter, "Ipv6Addresses")))
		}
	}
	if j.flag("iam_instance_profile") {
		data.Set("IamInstanceProfile", value.DictOf("Arn", j.profileARN()))
	}
	if j.flag("tag_specifications") {
		data.Set("TagSpecifications", listOf(aws.Items(j.args, "tag_specifications"), func(tags *value.Dict) *value.Dict {
			return value.DictOf("ResourceType", tags.Get("resource_type"), "Tags", tagList(tags.GetDict("tags")))
		}))
	}
	return data
}

func ipv6List(addresses []string) *value.List {
	return listOf(addresses, func(address string) *value.Dict { return value.DictOf("Ipv6Address", address) })
}

func (j *job) profileARN() string {
	name := j.text("iam_instance_profile")
	if strings.HasPrefix(name, "arn:") {
		return name
	}
	return j.call("iam:GetInstanceProfile", "InstanceProfileName", name).GetDict("InstanceProfile").GetString("Arn")
}

// versionNumber reads an option that names a version. It is 0 for none.
func versionNumber(j *job, option string, latest int64) int64 {
	switch j.text(option) {
	case "":
		return 0
	case "latest":
		return latest
	}
	number, err := strconv.ParseInt(strings.TrimSpace(j.text(option)), 10, 64)
	if err != nil || number < 1 {
		j.fail(`%s param was not a valid integer, got "%s"`, option, j.text(option)).at(option).hint("give a version's number, or latest")
	}
	return number
}

// keepVersion adds a version unless it would repeat the latest, and returns the number of the latest.
func keepVersion(j *job, t launchTemplate, data *value.Dict) int64 {
	latest, source := t.version(t.latest()), versionNumber(j, "source_version", t.latest())
	if source != 0 && t.version(source) == nil {
		j.fail(`source_version does not exist, got "%s"`, j.text("source_version")).at("source_version")
	}
	held, outcome := latest.GetDict("LaunchTemplateData"), t.version(source).GetDict("LaunchTemplateData").Copy()
	outcome.Update(data)
	same := value.Equal(essence(held), essence(outcome)) || value.Equal(essence(held), essence(data))
	if same && latest.GetString("VersionDescription") == j.text("version_description") {
		return t.latest()
	}
	j.showLaunchDiff(t.GetString("LaunchTemplateName"), held, outcome)
	made := j.call("ec2:CreateLaunchTemplateVersion", "LaunchTemplateId", t.id(), "LaunchTemplateData", data,
		"SourceVersion", orNone(source), "VersionDescription", j.arg("version_description"))
	return cmp.Or(integer(made.GetDict("LaunchTemplateVersion"), "VersionNumber"), t.latest()+1)
}

// essence leaves out the empty lists and dicts, which AWS does not keep, the order of tags, and the
// template's own tags, which are no part of a version.
func essence(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.Dict:
		if v.Get("ResourceType") == "launch-template" {
			return nil
		}
		kept := &value.Dict{}
		for key, item := range v.All() {
			if key == "Tags" {
				kept.Set(key, tagsOf(v))
			} else if item = essence(item); item != nil {
				kept.Set(key, item)
			}
		}
		return orNone(kept)
	case *value.List:
		return orNone(slices.DeleteFunc(listOf(v.Items, essence).Items, func(item value.Value) bool { return item == nil }))
	}
	return v
}

// keepDefault returns the number of the default version.
func keepDefault(j *job, t launchTemplate, wanted int64) int64 {
	held := integer(t.Dict, "DefaultVersionNumber")
	if wanted != 0 && wanted != held {
		j.call("ec2:ModifyLaunchTemplate", "LaunchTemplateId", t.id(), "DefaultVersion", wanted)
	}
	return cmp.Or(wanted, held)
}

func removeTemplate(j *job, t launchTemplate) *value.Dict {
	result := value.DictOf("deleted_versions", &value.List{}, "deleted_template", &value.Dict{})
	if t.Dict == nil {
		return result
	}
	if !j.flag("versions_to_delete") {
		deleted := j.call("ec2:DeleteLaunchTemplate", "LaunchTemplateId", t.id()).GetDict("LaunchTemplate")
		if !j.check {
			result.Set("deleted_versions", listOf(where(t.versions, "DefaultVersion", false), deletedVersion))
		}
		return with(result, "deleted_template", templateResult(deleted))
	}
	var doomed, kept []int64
	for _, version := range t.versions {
		if number := integer(version, "VersionNumber"); slices.Contains(j.texts("versions_to_delete"), value.Str(number)) {
			doomed = append(doomed, number)
		} else {
			kept = append(kept, number)
		}
	}
	preferred := cmp.Or(versionNumber(j, "default_version", slices.Max(append(kept, 0))), integer(t.Dict, "DefaultVersionNumber"))
	if !slices.Contains(kept, preferred) {
		j.fail("Cannot delete the launch template default version.").hint("set default_version to one that stays")
	}
	keepDefault(j, t, preferred)
	for batch := range slices.Chunk(doomed, 200) { // the most that a request takes
		answer := j.call("ec2:DeleteLaunchTemplateVersions", "LaunchTemplateId", t.id(), "Versions", listOf(batch, func(n int64) int64 { return n }))
		if refused := first(aws.Items(answer, "UnsuccessfullyDeletedLaunchTemplateVersions")); refused != nil {
			j.fail("ec2:DeleteLaunchTemplateVersions kept version %d: %s", integer(refused, "VersionNumber"), value.Str(dig(refused, "ResponseError.Message")))
		}
		result.Get("deleted_versions").(*value.List).Append(listOf(aws.Items(answer, "SuccessfullyDeletedLaunchTemplateVersions"), deletedVersion).Items...)
	}
	return result
}

func deletedVersion(version *value.Dict) *value.Dict {
	return snake(pick(version, "LaunchTemplateId", "LaunchTemplateName", "VersionNumber"))
}
