package inventory_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/inventory"
)

func TestSplitPattern(t *testing.T) {
	for pattern, want := range map[string]string{
		"a:b:!c": "a|b|!c", " a , ,b[1:2] ": "a|b[1:2]", "web[0:2]:&prod": "web[0:2]|&prod",
		"2001:db8::1": "2001:db8::1", "host:22": "host:22", "": "",
	} {
		if got := strings.Join(inventory.SplitPattern(pattern), "|"); got != want {
			t.Errorf("%q: got %q, want %q", pattern, got, want)
		}
	}
}

func TestExpandRanges(t *testing.T) {
	for name, want := range map[string]string{
		"n[08:10]": "[n08 n09 n10]", "[a:b]-[:4:4]": "[a-0 a-4 b-0 b-4]", "n[y:B]": "[ny nz nA nB]", "n[3:1]": "[]",
		"n[01:100]": "equal-length", "n[b:a]": "begin <= end", "n[1:z]": "two numbers", "n[1:2:0]": "begin:end",
		"n[0:99999999999]": "more than", "[0:9999][0:9999]": "more than",
	} {
		names, err := inventory.ExpandRanges(name)
		if got := fmt.Sprint(names, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %.80s, want %s", name, got, want)
		}
	}
}
