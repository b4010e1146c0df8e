package minion

import (
	"testing"
)

func TestArchitecturesBecomeAnOptionOfTheSource(t *testing.T) {
	for source, want := range map[string]string{
		"deb file:/r stable main":                         "deb [arch=amd64,arm64] file:/r stable main",
		"deb [arch=i386 trusted=yes] file:/r stable main": "deb [arch=amd64,arm64 trusted=yes] file:/r stable main",
	} {
		if got := withArchitectures(source, []string{"amd64", "arm64"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
