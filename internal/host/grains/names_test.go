package grains

import (
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

func TestResolverIsReadAsSaltReadsIt(t *testing.T) {
	const conf = "# made by hand\nnameserver 192.0.2.1 ; first\nnameserver 2001:db8::1\nnameserver 192.0.2.1\nsearch a.example b.example\noptions ndots:2 rotate\n"
	const want = "{'nameservers': ['192.0.2.1', '2001:db8::1'], 'ip4_nameservers': ['192.0.2.1'], 'ip6_nameservers': ['2001:db8::1'], " +
		"'sortlist': [], 'domain': '', 'search': ['a.example', 'b.example'], 'options': ['ndots:2']}"
	if got := value.Repr(resolver(conf)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
