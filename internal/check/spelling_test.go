package check

import "testing"

func TestSlipsAreToldFromRelatedNames(t *testing.T) {
	for _, c := range []struct {
		written, meant string
		isSlip         bool
	}{
		{"proviion", "provision", true}, {"kube_vresion", "kube_version", true}, {"etcd_Port", "etcd_port", true},
		{"bindir", "bin_dir", true}, {"itme", "item", true},
		{"ipv4", "ipv6", false}, {"zone_a", "zone_b", false}, {"min_size", "max_size", false}, {"port", "port", false},
		{"node1_ip", "node2_ip", false}, {"id", "ip", false},
	} {
		if got := IsSlip(c.written, c.meant); got != c.isSlip {
			t.Errorf("IsSlip(%q, %q) = %v", c.written, c.meant, got)
		}
	}
}

func TestNearestPrefersASlip(t *testing.T) {
	if nearest, isSlip := Nearest("server1", []string{"server2", "sevrer1"}); nearest != "sevrer1" || !isSlip {
		t.Errorf("got %q, %v", nearest, isSlip)
	}
	if nearest, _ := Nearest("database", []string{"cache", "queue"}); nearest != "" {
		t.Errorf("an unlike name is suggested: %q", nearest)
	}
}
