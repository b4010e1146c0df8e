package modules

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestCoreAgentTurnsAwayWhatItCannotFinish(t *testing.T) {
	path := filepath.Join(t.TempDir(), "made")
	touch := value.DictOf("path", path, "state", "touch")
	for name, request := range map[string]*wire.Request{
		"another module":     {Op: "get_url", Args: value.DictOf("url", "file:///etc/hostname", "dest", path)},
		"another language":   {Op: "salt.state", Args: &value.Dict{}},
		"a package's file":   {Op: "apt", Args: value.DictOf("deb", "$ADDRESS", "update_cache", true), Check: true},
		"a package by URL":   {Op: "dnf", Args: value.DictOf("name", value.NewList("a", "https://example.invalid/b.rpm")), Check: true},
		"keys by URL":        {Op: "authorized_key", Args: value.DictOf("user", "root", "key", "https://example.invalid/keys"), Check: true},
		"a step of any plan": {Op: "file", Args: touch, Shadow: wire.Shadow{User: "root"}},
	} {
		if _, err := NewCoreHandler()(t.Context(), request); !errors.Is(err, wire.ErrNeedsWhole) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := os.Stat(path); err == nil {
		t.Fatal("one of those has run")
	}
	if result, err := NewCoreHandler()(t.Context(), &wire.Request{Op: "file", Args: touch}); err != nil || result.Get("changed") != true {
		t.Errorf("file gave %s, %v", value.Repr(result), err)
	}
}
