package lab

import (
	"net/netip"
	"testing"
)

func TestWhatAnOnlineLabKeeps(t *testing.T) {
	l := &Lab{Hosts: []Host{{Name: "web1", StandsFor: "192.0.2.7", Number: 1}, {Name: "web2", StandsFor: "2001:db8::7", Number: 2}}}
	l.Subnet = netip.MustParsePrefix("10.213.0.0/24")
	if !l.Keeps("api.example.com") {
		t.Error("a lab that is not online has no way out")
	}
	l.Online = true
	for destination, want := range map[string]bool{
		"web1": false, "192.0.2.7": true, "10.213.0.11": true, "127.0.0.1": true, "localhost": true,
		"api.example.com": false, "192.0.2.8": false, "2001:db8::7": false, "10.213.0.1": false, "": false,
	} {
		if got := l.Keeps(destination); got != want {
			t.Errorf("%q: got %t", destination, got)
		}
	}
}
