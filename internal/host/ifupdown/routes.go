package ifupdown

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
)

// Route is a static route. Only Address is needed.
type Route struct{ Label, Address, Netmask, Gateway, Metric string }

// RouteScripts add an interface's routes when it comes up, and delete them when it goes down.
type RouteScripts struct{ Interface, Up, Down string }

// CheckWord refuses what could not stand as one word in a script or a stanza.
func CheckWord(word string) error {
	if !regexp.MustCompile(`^([\w.:/@][\w.:/@-]*)?$`).MatchString(word) {
		return fmt.Errorf("%q is not an address, a number or an interface's name", word)
	}
	return nil
}

// NewRouteScripts returns the scripts for some routes.
func NewRouteScripts(name string, routes []Route) (RouteScripts, error) {
	words := []string{name}
	for _, route := range routes {
		if words = append(words, route.Address, route.Netmask, route.Gateway, route.Metric); strings.ContainsAny(route.Label, "\r\n") {
			return RouteScripts{}, fmt.Errorf("the name of a route must be one line, not %q", route.Label)
		}
	}
	for _, word := range words {
		if err := CheckWord(word); err != nil {
			return RouteScripts{}, err
		}
	}
	return RouteScripts{name, script(name, "add", routes), script(name, "del", routes)}, nil
}

func script(name, verb string, routes []Route) string {
	optional := func(before, word, after string) string {
		if word == "" {
			return ""
		}
		return before + word + after
	}
	text := fmt.Sprintf("#!/bin/sh\n# %s\ntest \"${IFACE}\" = \"%s\" || exit 0\n", verb, name)
	for _, route := range routes {
		text += optional("# ", route.Label, "\n")
		text += fmt.Sprintf("ip route %s %s%s %s dev %s%s\n", verb,
			route.Address, optional("/", route.Netmask, ""), optional("via ", route.Gateway, ""),
			name, optional(" metric ", route.Metric, ""))
	}
	return text
}

// scriptPath has no dot in its name, since run-parts would pass over it.
func scriptPath(name, direction string) string {
	return "/etc/network/if-" + direction + ".d/route-" + strings.NewReplacer(".", "_", "/", "_").Replace(name)
}

// ReadRouteScripts returns the scripts that an interface has. A missing one is empty.
func ReadRouteScripts(name string) (s RouteScripts, err error) {
	s.Interface = name
	if s.Up, err = files.ReadSettings(scriptPath(name, "up")); err == nil {
		s.Down, err = files.ReadSettings(scriptPath(name, "down"))
	}
	return s, err
}

// Save writes the scripts.
func (s RouteScripts) Save(ctx context.Context, disk *files.Editor) error {
	for _, each := range [][2]string{{"up", s.Up}, {"down", s.Down}} {
		path := scriptPath(s.Interface, each[0])
		if !files.IsDir(filepath.Dir(path)) {
			return fmt.Errorf("%s cannot be written. %s/ does not exist", path, filepath.Dir(path))
		}
		script := files.Replacement{Write: files.FromText(each[1]), Attributes: files.Attributes{Mode: files.ExactMode(0o755)}}
		if _, err := disk.Put(ctx, path, script); err != nil {
			return err
		}
	}
	return nil
}
