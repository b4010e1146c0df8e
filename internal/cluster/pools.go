package cluster

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/pool"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	// regionAnnotation is on the Secret that is the cluster's record of a pool.
	regionAnnotation = "slipway/region"
	// maxUserData is EC2's limit.
	maxUserData = 16 << 10
)

var tokenForm = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// pools is the work on all of a cluster's pools.
type pools struct {
	*Session
	plan  *plan.Plan
	facts *value.Dict
	// kept are those of the file, and dropped those that only the cluster still knows.
	kept, dropped []*nodePool
	// These are what the cluster last said.
	authority string
	tokens    map[string]poolToken
	nodes     []survey.Node
}

type poolToken struct{ text, region string }

type nodePool struct {
	*spec.Pool
	// group is nil for a pool that is not on AWS, or in a rehearsal.
	group      *pool.Group
	rootDevice string
}

// planPools changes nothing. It finds what AWS would refuse before any host is touched.
func (s *Session) planPools(ctx context.Context, p *plan.Plan, facts *value.Dict) (*pools, error) {
	all := &pools{Session: s, plan: p, facts: facts, authority: p.Authority}
	if p.Registered != nil {
		if err := all.ask(ctx); err != nil {
			return nil, err
		}
	}
	for _, wanted := range s.Spec.Pools {
		kept, err := all.find(ctx, wanted, s.Spec.AWS.Region, wanted.IsOnAWS())
		if err != nil {
			return nil, diag.At(wanted.Pos(), err)
		}
		if token, isKnown := all.tokens[wanted.Name]; isKnown && token.region != "" && token.region != kept.region() {
			return nil, diag.Errorf(wanted.Pos(), "the pool '%s' has its instances in %s", wanted.Name, token.region).
				WithHint("a pool cannot move; give the new one another name")
		}
		if kept.group != nil {
			if all.isElsewhere(kept) {
				return nil, errElsewhere(wanted.Pos(), kept)
			}
			if kept.rootDevice, err = kept.group.RootDevice(ctx, wanted.Image); err != nil {
				return nil, diag.At(wanted.Pos("image"), err)
			}
		}
		all.kept = append(all.kept, kept)
	}
	for _, name := range slices.Sorted(maps.Keys(all.tokens)) {
		if _, err := s.Spec.Pool(name); err != nil {
			dropped, err := all.find(ctx, &spec.Pool{Name: name}, all.tokens[name].region, all.tokens[name].region != "")
			if err != nil {
				return nil, err
			}
			if all.isElsewhere(dropped) {
				return nil, errElsewhere(diag.Pos{}, dropped)
			}
			all.dropped = append(all.dropped, dropped)
		}
	}
	return all, nil
}

// isElsewhere reports whether a pool has live nodes although this account has no group for it.
func (all *pools) isElsewhere(n *nodePool) bool {
	return n.group != nil && !n.group.Exists && all.tokens[n.Name].region != "" &&
		slices.ContainsFunc(all.nodesOf(n), func(node survey.Node) bool { return node.IsReady })
}

func errElsewhere(pos diag.Pos, n *nodePool) error {
	return diag.Errorf(pos, "the pool '%s' has nodes that are ready, but autoscaling:DescribeAutoScalingGroups finds no group '%s'",
		n.Name, n.group.Name).
		WithHint("use the profile of the account that it was made in; keep 'aws:' in the file until the pool is gone")
}

func (n *nodePool) region() string {
	if n.group == nil {
		return ""
	}
	return n.group.Client.Region
}

func (all *pools) find(ctx context.Context, wanted *spec.Pool, region string, isOnAWS bool) (*nodePool, error) {
	found := &nodePool{Pool: wanted}
	if !isOnAWS {
		return found, nil
	} else if all.Lab != nil && !staysOnLoopback() {
		all.Console.Warn("A rehearsal starts nothing on AWS, unless AWS_ENDPOINT_URL names a server on 127.0.0.1")
		return found, nil
	}
	connection, err := all.Project.AWS(ctx, aws.Settings{Region: region, Profile: all.Spec.AWS.Profile})
	if err != nil {
		return nil, err
	}
	found.group = &pool.Group{Client: &aws.Client{Connection: connection}, Name: all.Spec.Name + "-" + wanted.Name, Pool: wanted.Name,
		Owner: all.owner()}
	return found, found.group.Refresh(ctx)
}

func isLoopback(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	return err == nil && slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, parsed.Hostname())
}

// staysOnLoopback reports whether the environment sends every service's calls to this machine.
func staysOnLoopback() bool {
	for _, pair := range os.Environ() {
		name, setting, _ := strings.Cut(pair, "=")
		if setting != "" && (name == "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS" ||
			strings.HasPrefix(name, "AWS_ENDPOINT_URL_") && !isLoopback(setting)) {
			return false
		}
	}
	return isLoopback(os.Getenv("AWS_ENDPOINT_URL"))
}

// owner is empty until the cluster has an authority.
func (all *pools) owner() string {
	if hash := strings.TrimPrefix(all.authority, "sha256:"); hash != "" {
		return all.Spec.Name + "-" + hash[:16]
	}
	return ""
}

// ask reads the pools' tokens and nodes from the cluster.
func (all *pools) ask(ctx context.Context) error {
	if err := all.play(ctx, "pools_survey.yml", all.facts, failuresOnly{all.Progress}); err != nil {
		return err
	}
	decoded := func(d *value.Dict, key string) string {
		text, _ := base64.StdEncoding.DecodeString(d.GetString(key)) // what is cut short fails the checks below
		return string(text)
	}
	first := all.plan.First
	all.authority, all.tokens = survey.HashAuthority([]byte(decoded(all.result(first, "authority"), "content"))), map[string]poolToken{}
	for _, secret := range aws.Items(all.result(first, "pool_tokens"), "resources") {
		data, about := secret.GetDict("data"), secret.GetDict("metadata")
		name, text := about.GetDict("labels").GetString(pool.NameTag), decoded(data, "token-id")+"."+decoded(data, "token-secret")
		// The record has the last word. A pool from before there were records has only its token.
		_, isKnown := all.tokens[name]
		if tokenForm.MatchString(text) && spec.IsNodeName(name) && (!isKnown || about.GetString("name") == "slipway-pool-"+name) {
			all.tokens[name] = poolToken{text, about.GetDict("annotations").GetString(regionAnnotation)}
		}
	}
	all.nodes = survey.ParseNodes(pyjson.Show(value.DictOf("items", all.result(first, "pool_nodes").Get("resources")), 0))
	return nil
}

// announce reports whether anything is to be removed.
func (all *pools) announce() bool {
	for _, dropped := range all.dropped {
		all.Console.Print(ui.Red, fmt.Sprintf("To remove: the pool %s, with %d nodes", dropped.Name, len(all.nodesOf(dropped))))
	}
	return len(all.dropped) > 0
}

// losingIngress names the pools on which Traefik serves, although the file does not ask for that.
func (all *pools) losingIngress() (names []string) {
	hasTraefik := map[string]bool{}
	for _, pod := range kube.Dicts(all.result(all.plan.First, "traefik_pods"), "resources") {
		hasTraefik[kube.Text(pod, "spec", "nodeName")] = true
	}
	serves := func(n survey.Node) bool { return n.IsReady && hasTraefik[n.Name] }
	for _, kept := range all.kept {
		if all.Spec.Addons.Traefik && !kept.ServesIngress && slices.ContainsFunc(all.nodesOf(kept), serves) {
			names = append(names, kept.Name)
		}
	}
	return names
}

// keep brings the pools to what the file says, once the cluster is up.
func (all *pools) keep(ctx context.Context) error {
	if len(all.kept)+len(all.dropped) == 0 {
		return nil
	}
	if all.Project.CheckMode {
		return all.apply(ctx, "pools.yml", all.kept, all.Progress)
	} else if err := all.ask(ctx); err != nil {
		return err
	}
	for _, kept := range all.kept {
		if kept.group != nil {
			// AWS would shrink to a lower limit by itself, without draining.
			kept.group.Owner = all.owner()
			if err := all.shrink(ctx, kept, kept.Min, kept.Max); err != nil {
				return err
			}
		}
	}
	if err := all.apply(ctx, "pools.yml", all.kept, all.Progress); err != nil {
		return err
	}
	for _, kept := range all.kept {
		if kept.group == nil {
			continue
		} else if err := all.roll(ctx, kept); err != nil {
			return err
		} else if err := all.tidy(ctx, kept.group); err != nil {
			return err
		}
	}
	for _, dropped := range all.dropped {
		if err := all.remove(ctx, dropped); err != nil {
			return err
		}
	}
	return nil
}

// apply runs a playbook that gets the pools as cluster.pools.
func (all *pools) apply(ctx context.Context, playbook string, chosen []*nodePool, events event.Sink) error {
	facts, described := all.facts.Copy(), []value.Value{}
	for _, n := range chosen {
		described = append(described, all.poolFacts(n))
	}
	settings, programs := all.Spec.AWS, []value.Value{}
	for _, d := range append(supply.Programs(all.Spec, "@ARCH@"), supply.RuntimeDownloads(all.Spec, "@ARCH@")...) {
		if !d.IsForControlPlanes {
			programs = append(programs, value.DictOf("name", d.FileName(), "url", d.URL, "checksum_url", d.ChecksumURL))
		}
	}
	facts.Set("runtime", supply.CompanionsOf(all.Spec.Version).Runtime()) // instances use no bundle
	facts.Update(value.DictOf("pools", described, "authority_hash", all.authority, "programs", programs,
		"node_packages", append(supply.NodePackages(), "curl"),
		"aws", value.DictOf("profile", settings.Profile, "key_name", settings.KeyName, "instance_profile", settings.InstanceProfile,
			"subnets", value.StringList(settings.Subnets), "security_groups", value.StringList(settings.SecurityGroups))))
	return all.play(ctx, playbook, facts, events)
}

func (all *pools) poolFacts(n *nodePool) *value.Dict {
	token := all.tokens[n.Name].text
	if token == "" {
		random := strings.ToLower(rand.Text())
		token = random[:6] + "." + random[6:22]
	}
	labels := n.Labels.Copy()
	labels.Set(pool.NameTag, n.Name)
	own := value.DictOf(pool.OwnerTag, all.owner(), pool.NameTag, n.Name)
	const autoscaler = "k8s.io/cluster-autoscaler/"
	discovery := value.DictOf(autoscaler+"enabled", "true", autoscaler+all.Spec.Name, "owned")
	for name, given := range labels.All() {
		discovery.Set(autoscaler+"node-template/label/"+value.Str(name), given)
	}
	for _, taint := range n.Taints {
		discovery.Set(autoscaler+"node-template/taint/"+taint.Key, taint.Value+":"+taint.Effect)
	}
	var template string
	if n.group != nil {
		template = n.group.Template
	}
	return value.DictOf("name", n.Name, "token", token, "labels", labels, "taints", taintFacts(n.Taints), "region", n.region(),
		"group", all.Spec.Name+"-"+n.Name, "template", template, "instance_type", n.InstanceType, "image", n.Image,
		"min", n.Min, "max", n.Max, "disk_gib", n.DiskGiB, "root_device", n.rootDevice, "tags", own, "autoscaler_tags", discovery)
}

// openPool is for a command that works on one pool of a cluster that is up.
func (s *Session) openPool(ctx context.Context, name string) (*pools, *spec.Pool, error) {
	wanted, err := s.Spec.Pool(name)
	if err != nil {
		return nil, nil, err
	}
	site, err := s.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, err := plan.Join(site)
	if err != nil {
		return nil, nil, err
	}
	facts, err := s.brief(p, supply.Supplies{})
	if err != nil {
		return nil, nil, err
	}
	if s.Spec.Source.Bundle != "" {
		facts.Set("registry", "")
	}
	all := &pools{Session: s, plan: p, facts: facts}
	if err := all.ask(ctx); err != nil {
		return nil, nil, err
	} else if _, isKnown := all.tokens[name]; !isKnown {
		return nil, nil, diag.Errorf(wanted.Pos(), "the cluster does not know the pool '%s' yet", name).WithHint("run 'slipway cluster up'")
	}
	return all, wanted, nil
}

// UserData returns the cloud-config that makes a machine a node of a pool. It holds the pool's token.
func (s *Session) UserData(ctx context.Context, name string) (string, error) {
	all, wanted, err := s.openPool(ctx, name)
	if err != nil {
		return "", err
	}
	if err := all.apply(ctx, "user_data.yml", []*nodePool{{Pool: wanted}}, failuresOnly{s.Progress}); err != nil {
		return "", err
	}
	text := value.Str(s.variable(all.plan.First, "user_data"))
	if len(text) > maxUserData {
		s.Console.Warn(fmt.Sprintf("This has %d bytes, and EC2 takes at most %d", len(text), maxUserData))
	}
	return text, nil
}
