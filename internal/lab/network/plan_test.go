package network

import (
	"net/netip"
	"testing"
)

func TestSubnets(t *testing.T) {
	for taken, want := range map[string]string{
		"192.0.2.0/24": "10.213.0.0/24", "10.213.0.7/32": "10.213.1.0/24", "10.0.0.0/8": "172.29.0.0/24",
	} {
		if got, err := FreeSubnet([]Claim{{Range: netip.MustParsePrefix(taken)}}); err != nil || got.String() != want {
			t.Errorf("beside %s: got %s, %v; want %s", taken, got, err, want)
		}
	}
	for _, bad := range []string{"10.0.0.0/8", "10.0.0.0/30", "10.0.0.5/24", "127.0.0.0/24", "fd00::/24"} {
		if CheckSubnet(netip.MustParsePrefix(bad), nil) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
	n := Network{Subnet: netip.MustParsePrefix("10.9.2.0/23")}
	if last := n.Address(n.Capacity()); last.String() != "10.9.3.254" {
		t.Errorf("the last host is %s", last)
	}
}
