package spec

import (
	"regexp"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// A group has a tag for each label and taint. AWS allows it 50, of which 7 are always taken, and a key of 128
// characters, of which the autoscaler's prefix takes 46.
const mostTagged, longestTagged = 50 - 7, 128 - 46

var (
	reservedLabel = regexp.MustCompile(`^(([^/]*\.)?(kubernetes|k8s)\.io|slipway)/`)
	// kubeletLabel is reserved, but a node may still give it to itself.
	kubeletLabel = regexp.MustCompile(`^([^/]*\.)?(node|kubelet)\.kubernetes\.io/`)
)

// Pool is a set of workers that join by themselves.
type Pool struct {
	Name string
	// InstanceType and Image are empty for a pool whose machines something else starts.
	InstanceType, Image string
	Min, Max, DiskGiB   int
	Labels              *value.Dict
	Taints              []Taint
	// ServesIngress lets Traefik, which reads every Secret, run on the pool's nodes.
	ServesIngress bool

	entry *yaml.Node
}

// IsOnAWS reports whether Slipway keeps a scale group for the pool.
func (p *Pool) IsOnAWS() bool { return p.Image != "" }

// Pos is the place of the pool, or of one of its values, in the file.
func (p *Pool) Pos(keys ...string) diag.Pos { return posOf(p.entry, keys...) }

// AWS is where the pools' instances run.
type AWS struct {
	Region, Profile, KeyName, InstanceProfile string
	Subnets, SecurityGroups                   []string
}

// Pool returns the pool of that name, or an error that suggests one.
func (s *Spec) Pool(name string) (*Pool, error) {
	var names []string
	for _, pool := range s.Pools {
		if names = append(names, pool.Name); pool.Name == name {
			return pool, nil
		}
	}
	return nil, diag.Errorf(s.Pos("pools"), "the file has no pool '%s'", name).WithHint("add it under 'pools'").Suggesting(name, names)
}

func (r *reader) readPools(pools, aws *yaml.Node) {
	r.AWS = AWS{
		Region: text(aws.Get("region")), Profile: text(aws.Get("profile")), KeyName: text(aws.Get("key_name")),
		InstanceProfile: text(aws.Get("instance_profile")), Subnets: texts(aws.Get("subnets")), SecurityGroups: texts(aws.Get("security_groups")),
	}
	for _, entry := range items(pools) {
		pool := &Pool{
			Name: text(entry.Get("name")), InstanceType: text(entry.Get("instance_type")), Image: text(entry.Get("image")),
			Min: number(entry.Get("size").Get("min")), Max: number(entry.Get("size").Get("max")),
			DiskGiB: number(entry.Get("disk_gib")), Labels: dict(entry.Get("labels")), entry: entry,
		}
		pool.Taints, pool.ServesIngress = r.readTaints(entry.Get("taints")), valueOf(entry.Get("ingress")) == true
		r.checkPool(pool)
		r.Pools = append(r.Pools, pool)
	}
}

func (r *reader) checkPool(pool *Pool) {
	if slices.ContainsFunc(r.Pools, func(other *Pool) bool { return other.Name == pool.Name }) {
		r.refuse(pool.Pos("name"), "the pool '%s' is given twice", pool.Name).WithHint("give one another name")
	}
	hasSize := !pool.entry.Get("size").IsNull()
	given := []bool{pool.Image != "", pool.InstanceType != "", hasSize}
	if slices.Contains(given, false) && (slices.Contains(given, true) || pool.DiskGiB > 0) {
		r.refuse(pool.Pos(), "a pool on AWS needs 'instance_type', 'image' and 'size'").
			WithHint("with none of them, you start its machines from 'slipway cluster user-data'")
	}
	if pool.Min > pool.Max {
		r.refuse(pool.Pos("size"), "the least size, %d, is above the greatest, %d", pool.Min, pool.Max).WithHint("write it as {min: 1, max: 5}")
	}
	if pool.IsOnAWS() && r.Network.Plugin == Routes {
		r.refuse(r.Pos("network", "plugin"), "a VPC does not carry the network 'routes'").WithHint("use vxlan")
	}
	if pool.IsOnAWS() {
		r.checkTags(pool)
	}
	for _, name := range pool.Labels.Names() {
		if reservedLabel.MatchString(name) && !kubeletLabel.MatchString(name) {
			r.refuse(pool.Pos("labels", name), "a node may not give itself the label '%s'", name).
				WithHint("use a prefix of your own, or node.kubernetes.io/")
		}
	}
}

func (r *reader) checkTags(pool *Pool) {
	keys := slices.Clone(pool.Labels.Names())
	for _, taint := range pool.Taints {
		keys = append(keys, taint.Key)
	}
	if len(keys) > mostTagged {
		r.refuse(pool.Pos(), "the pool has %d labels and taints", len(keys)).
			WithHint("each is a tag of its group, and AWS leaves room for %d", mostTagged)
	}
	for _, key := range keys {
		if len(key) > longestTagged {
			r.refuse(pool.Pos("labels", key), "'%s' is too long for a tag on AWS", key).WithHint("use up to %d characters", longestTagged)
		}
	}
}
