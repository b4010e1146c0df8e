// Package setup is Ansible's setup module: the names and shapes that it gives to a host's facts.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// Module returns the setup module.
func Module() *module.Module {
	return &module.Module{Run: run, Spec: module.Spec{
		Name: "setup", Summary: "Gather facts about a host.", CheckMode: true,
		Traits: trait.Probe,
		Options: []module.Option{
			{Name: "gather_subset", Type: module.List, Elements: module.Str, Default: []string{"all"}, Doc: "The groups of facts to gather, such as `network`; `!` before one leaves it out."},
			{Name: "filter", Type: module.List, Elements: module.Str, Doc: "Shell patterns for the names of the facts to return."},
			{Name: "fact_path", Type: module.Path, Default: "/etc/ansible/facts.d", Doc: "The folder whose `*.fact` files and programs make `ansible_local`."},
			{Name: "gather_timeout", Type: module.Int, Default: 10, Doc: "Seconds to wait for a mount, a name lookup or a helper program."},
		},
	}}
}

// probe is one collector's view of the host, and what it finds.
type probe struct {
	facts.Host
	ctx      context.Context // ends with gather_timeout
	request  context.Context
	factPath string
	found    value.Dict
	warnings []string
}

// set records alternating names and values.
func (p *probe) set(pairs ...any) { p.found.Update(value.DictOf(pairs...)) }

// collector gathers one subset.
type collector struct {
	name    string
	minimal bool
	// aliases also select it; needs are gathered with it. Both are lists with spaces.
	aliases, needs string
	collect        func(*probe)
}

func collectors() []collector {
	return []collector{
		{"platform", true, "system kernel kernel_version machine python_version architecture machine_id", "", platform},
		{"distribution", true, "distribution_version distribution_release distribution_major_version os_family", "", distribution},
		{"lsb", true, "", "", lsb},
		{"selinux", true, "", "", selinux},
		{"apparmor", true, "", "", apparmor},
		{"chroot", false, "is_chroot", "", func(p *probe) { p.set("is_chroot", p.Env.Get("debian_chroot") != "" || p.InChroot()) }},
		{"fips", true, "", "", func(p *probe) { p.set("fips", p.Read("/proc/sys/crypto/fips_enabled") == "1") }},
		{"python", true, "", "", python},
		{"caps", true, "system_capabilities system_capabilities_enforced", "", capabilities},
		{"pkg_mgr", true, "", "distribution", packageManager},
		{"service_mgr", true, "", "platform distribution", serviceManager},
		{"systemd", false, "", "", systemd},
		{"cmdline", true, "", "", kernelArguments},
		{"date_time", true, "", "", func(p *probe) { p.set("date_time", dateTime(time.Now())) }},
		{"env", true, "", "", environment},
		{"loadavg", false, "", "", loadAverage},
		{"ssh_pub_keys", true, "ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public", "", hostKeys},
		{"user", true, "user_id user_uid user_gid user_gecos user_dir user_shell real_user_id effective_user_id effective_group_ids", "", user},
		{"virtual", false, "virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host", "", virtualization},
		{"hardware", false, "processor processor_cores processor_count mounts devices", "platform", hardware},
		{"dns", true, "", "", resolver},
		{"fibre_channel_wwn", false, "", "", fibreChannel},
		{"network", false, "interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses", "platform distribution", network},
		{"iscsi", false, "", "", func(p *probe) { p.set("iscsi_iqn", p.Settings("/etc/iscsi/initiatorname.iscsi")["InitiatorName"]) }},
		{"nvme", false, "", "", func(p *probe) { p.set("hostnqn", p.Read("/etc/nvme/hostnqn")) }},
		{"local", true, "", "", localFacts},
		{"facter", false, "", "", func(p *probe) { p.foreignFacts("facter", "--puppet", "--json") }},
		{"ohai", false, "", "", func(p *probe) { p.foreignFacts("ohai") }},
	}
}

func (c collector) names() []string { return append(strings.Fields(c.aliases), c.name) }

// choose applies gather_subset. A name given outright beats any exclusion, whatever the order.
func choose(subsets []string) ([]collector, error) {
	all := collectors()
	var known []string
	for _, c := range all {
		known = append(known, c.names()...)
	}
	for _, name := range subsets {
		if name != "all" && name != "min" && !strings.HasPrefix(name, "!") && !slices.Contains(known, name) {
			slices.Sort(known)
			return nil, fmt.Errorf("Bad subset '%s' given to Ansible. gather_subset options allowed: all, %s", name, strings.Join(known, ", "))
		}
	}
	given := func(name string) bool { return slices.Contains(subsets, name) }
	wanted := map[string]bool{}
	for _, c := range all {
		byDefault := c.minimal && !given("!min")
		if !c.minimal {
			byDefault = (given("all") || len(subsets) == 0) && !given("!all")
		}
		if slices.ContainsFunc(c.names(), given) || (byDefault && !given("!"+c.name)) {
			for _, name := range strings.Fields(c.name + " " + c.needs) {
				wanted[name] = true
			}
		}
	}
	return slices.DeleteFunc(all, func(c collector) bool { return !wanted[c.name] }), nil
}

func run(ctx context.Context, call *module.Call) (*value.Dict, error) {
	chosen, err := choose(call.Strings("gather_subset"))
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(call.Int("gather_timeout"), 10))*time.Second)
	defer cancel()
	host := facts.Host{Env: process.Environment{Vars: call.Env, Dir: call.Dir}}
	probes := make([]probe, len(chosen))
	var group sync.WaitGroup
	for i, c := range chosen {
		probes[i] = probe{Host: host, ctx: limited, request: ctx, factPath: call.Str("fact_path")}
		group.Go(func() { probes[i].collect(c) })
	}
	group.Wait()
	patterns, gathered := call.Strings("filter"), value.NewDict(128)
	for i := range probes {
		for key, fact := range probes[i].found.All() {
			if name := factName(chosen[i].name, value.Str(key)); passes(patterns, name) {
				gathered.Set(name, fact)
			}
		}
		call.Warnings = append(call.Warnings, probes[i].warnings...)
	}
	for name, fact := range value.DictOf("gather_subset", call.Args.Get("gather_subset"), "module_setup", true).All() {
		if passes(patterns, value.Str(name)) {
			gathered.Set(name, fact)
		}
	}
	return value.DictOf("ansible_facts", gathered), ctx.Err()
}

// collect runs in a goroutine of its own, where the handler cannot catch a panic.
func (p *probe) collect(c collector) {
	defer func() {
		if fault := recover(); fault != nil {
			p.warnings = append(p.warnings, fmt.Sprintf("internal error while gathering the %s facts, please report it: %v", c.name, fault))
		}
	}()
	c.collect(p)
}

func factName(subset, key string) string {
	if subset != "facter" && subset != "ohai" {
		subset = "ansible"
	}
	return subset + "_" + strings.ReplaceAll(key, "-", "_")
}

func passes(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == "" || pyre.Glob(pattern, name) || pyre.Glob("ansible_"+pattern, name)
	})
}

// orNone returns s, or None if it is empty.
func orNone(s string) value.Value {
	if s == "" {
		return nil
	}
	return s
}

// setPresent sets those of the alternating names and texts that are not empty.
func setPresent(d *value.Dict, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			d.Set(pairs[i], pairs[i+1])
		}
	}
}

func firstWord(s string) string { return append(strings.Fields(s), "")[0] }
