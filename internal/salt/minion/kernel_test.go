package minion

import "testing"

func TestModulesAtBoot(t *testing.T) {
	for _, c := range []struct {
		before string
		load   bool
		want   string
	}{
		{"loop", true, "loop\nbr_netfilter\n"},
		{"br-netfilter\n", true, "br-netfilter\n"},
		{"#br_netfilter\nloop\n", true, "br_netfilter\nloop\n"},
		{"br_netfilter\nbr_netfilter_two\n", false, "#br_netfilter\nbr_netfilter_two\n"},
		{"#br_netfilter\n", false, "#br_netfilter\n"},
	} {
		if got := withBootModule(c.before, "br_netfilter", c.load); got != c.want {
			t.Errorf("%q, load %t: got %q, want %q", c.before, c.load, got, c.want)
		}
	}
}
