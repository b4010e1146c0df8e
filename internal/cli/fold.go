package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ui"
)

// folded is some lines, with the hosts that they hold for.
type folded struct {
	lines [][]ui.Span
	hosts []string
}

// fold gathers the hosts that have the same lines.
type fold struct {
	all   []*folded
	byKey map[string]*folded
}

func (f *fold) add(host string, lines ...[]ui.Span) {
	key := fmt.Sprint(lines)
	if f.byKey == nil {
		f.byKey = map[string]*folded{}
	}
	if f.byKey[key] == nil {
		f.byKey[key] = &folded{lines: lines}
		f.all = append(f.all, f.byKey[key])
	}
	// A host's lines come together.
	if hosts := f.byKey[key].hosts; len(hosts) == 0 || hosts[len(hosts)-1] != host {
		f.byKey[key].hosts = append(hosts, host)
	}
}

// show has a section for each set of hosts, the largest first.
func (f *fold) show(view *ui.View, console *ui.Console, heading string) {
	slices.SortStableFunc(f.all, func(a, b *folded) int {
		return cmp.Or(len(b.hosts)-len(a.hosts), slices.CompareFunc(a.hosts, b.hosts, ui.CompareHosts))
	})
	for i, entry := range f.all {
		if i == 0 || !slices.Equal(entry.hosts, f.all[i-1].hosts) {
			view.Heading(heading + " " + ui.HostList(entry.hosts))
		}
		for _, line := range entry.lines {
			console.PrintSpans(line...)
		}
	}
}
