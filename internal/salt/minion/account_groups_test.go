package minion

import (
	"reflect"
	"strings"
	"testing"
)

func TestThePrimaryGroupIsListedAsUnderSalt(t *testing.T) {
	for _, c := range []struct {
		wanted, current string
		listed          []string
	}{
		{"own", "", nil},
		{"adm own", "", []string{"adm", "own"}},
		{"adm own", "adm own", nil},
		{"adm mail own", "adm own", []string{"adm", "mail"}},
		{"", "adm own", []string{}},
	} {
		if got := listedGroups(strings.Fields(c.wanted), strings.Fields(c.current), "own"); !reflect.DeepEqual(got, c.listed) {
			t.Errorf("from %q to %q: got %#v", c.current, c.wanted, got)
		}
	}
}
