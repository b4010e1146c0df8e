package amazon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

func imageInfoModule() definition {
	return definition{
		Spec: module.Spec{Name: "ec2_ami_info", Traits: trait.Probe, Summary: "List machine images, the oldest first"},
		options: []option{
			texts("image_ids", "Only these.").also("image_id"), filtersOption(),
			texts("owners", "Account IDs, `self`, or aliases such as `amazon`.").also("owner"),
			texts("executable_users", "Accounts that may start the image.").also("executable_user"),
			flag("describe_image_attributes", "Add `launch_permissions`.").or(false),
		},
		run: runImageInfo,
	}
}

func runImageInfo(j *job) *value.Dict {
	filters := j.args.GetDict("filters").Copy()
	var owners []string
	for _, owner := range j.texts("owners") {
		name := "owner-alias"
		if owner == "self" {
			owners = []string{owner}
			continue
		} else if strings.Trim(owner, "0123456789") == "" {
			name = "owner-id"
		}
		earlier, isList := value.AsSlice(filters.Get(name))
		if !isList && filters.Has(name) {
			earlier = []value.Value{filters.Get(name)}
		}
		filters.Set(name, append(slices.Clone(earlier), owner))
	}
	images := j.list("ec2:DescribeImages", "Images",
		"ImageIds", j.arg("image_ids"), "Owners", owners, "ExecutableUsers", j.arg("executable_users"), "Filters", j.filters(filters))
	if aws.Code(j.err) == "InvalidAMIID.Unavailable" { // it has been deregistered
		j.err = nil
	}
	slices.SortStableFunc(images, func(a, b *value.Dict) int {
		return cmp.Compare(a.GetString("CreationDate"), b.GetString("CreationDate"))
	})
	return value.DictOf("images", listOf(images, func(image *value.Dict) *value.Dict {
		info := described(image)
		if j.flag("describe_image_attributes") && j.err == nil {
			allowed := j.list("ec2:DescribeImageAttribute", "LaunchPermissions", "ImageId", image.Get("ImageId"), "Attribute", "launchPermission")
			if aws.Code(j.err) == "AuthFailure" { // only its owner may ask
				j.err = nil
			} else {
				info.Set("launch_permissions", listOf(allowed, snake))
			}
		}
		return info
	}))
}

func imageFindModule() definition {
	return definition{
		Spec: module.Spec{
			Name: "ec2_ami_find", Summary: "List machine images. Retired in favour of ec2_ami_info",
			Traits:     trait.Probe,
			RequiredIf: []module.Requirement{{Option: "sort", Value: "tag", Needs: []string{"sort_tag"}}},
		},
		retired: true,
		options: []option{
			texts("owner", "Account IDs, `self`, or aliases such as `amazon`."), text("ami_id", "Only this one."),
			dict("ami_tags", "Tags that it must have.").also("search_tags", "image_tags"), text("name", "Its name, with `*` and `?`."),
			text("architecture", "A filter."), text("hypervisor", "A filter."), text("platform", "A filter."), text("product_code", "A filter."),
			text("virtualization_type", "A filter."), text("root_device_type", "A filter."), text("state", "A filter.").or("available"),
			flag("is_public", "Only public ones."),
			text("sort", "What to sort by.").oneOf("name", "description", "tag", "architecture", "creationDate", "hypervisor", "is_public",
				"location", "owner_id", "platform", "root_device_name", "root_device_type", "state", "virtualization_type"),
			text("sort_tag", "The tag to sort by."), text("sort_order", "The direction.").oneOf("ascending", "descending").or("ascending"),
			number("sort_start", "The first sorted result to keep, as in a Python slice."), number("sort_end", "The slice's end."),
			text("no_result_action", "What finding none counts as.").oneOf("success", "fail").or("success"),
		},
		run: runImageFind,
	}
}

func runImageFind(j *job) *value.Dict {
	filters := &value.Dict{}
	for _, name := range strings.Fields("state ami_id name architecture hypervisor platform product_code virtualization_type root_device_type is_public") {
		if j.flag(name) {
			filters.Set(strings.Replace(name, "ami_", "image_", 1), j.arg(name))
		}
	}
	for key, v := range j.args.GetDict("ami_tags").All() {
		if _, isBool := v.(bool); isBool {
			v = value.Str(v) // as a tag that was set from a boolean is spelled
		}
		filters.Set("tag:"+value.Str(key), v)
	}
	var results []*value.Dict
	for _, image := range j.list("ec2:DescribeImages", "Images", "Owners", j.arg("owner"), "Filters", j.filters(dashed(filters))) {
		results = append(results, oldImage(image))
	}
	if results == nil && j.text("no_result_action") == "fail" {
		j.fail("No AMIs matched the attributes: %s", pyjson.Show(filters, 0)).hint("an image belongs to one region, and this is %s", j.client.Region)
	}
	if j.has("sort") {
		results = sortImages(j, results)
	}
	return value.DictOf("results", listOf(results, asIs))
}

func sortImages(j *job, images []*value.Dict) (kept []*value.Dict) {
	key := func(image *value.Dict) string {
		if j.text("sort") != "tag" {
			return value.Str(cmp.Or(image.Get(j.text("sort")), ""))
		}
		if !image.GetDict("tags").Has(j.text("sort_tag")) {
			j.fail("the image %s has no tag '%s' to sort by", image.GetString("ami_id"), j.text("sort_tag")).hint("ask for that tag in ami_tags")
		}
		return image.GetDict("tags").GetString(j.text("sort_tag"))
	}
	slices.SortStableFunc(images, func(a, b *value.Dict) int {
		if j.text("sort_order") == "descending" {
			a, b = b, a
		}
		return cmp.Compare(key(a), key(b))
	})
	span, err := value.SliceIndexes(len(images), j.arg("sort_start"), j.arg("sort_end"), nil)
	j.note(err)
	for i := 0; err == nil && i < span.Len(); i++ {
		kept = append(kept, images[span.At(i)])
	}
	return kept
}

func oldImage(image *value.Dict) *value.Dict {
	devices := &value.Dict{}
	for _, device := range aws.Items(image, "BlockDeviceMappings") {
		devices.Set(device.Get("DeviceName"), with(
			project(device, "size=Ebs.VolumeSize snapshot_id=Ebs.SnapshotId volume_type=Ebs.VolumeType encrypted=Ebs.Encrypted"),
			"delete_on_termination", dig(device, "Ebs.DeleteOnTermination") == true))
	}
	old := project(image, "ami_id=ImageId architecture=Architecture creationDate=CreationDate description=Description hypervisor=Hypervisor"+
		" is_public=Public location=ImageLocation name=Name owner_id=OwnerId platform=Platform root_device_name=RootDeviceName"+
		" root_device_type=RootDeviceType state=State virtualization_type=VirtualizationType")
	old.Update(snake(pick(image, "KernelId", "RamdiskId")))
	return with(old, "block_device_mapping", devices, "tags", tagsOf(image))
}
