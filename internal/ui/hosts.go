package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// numbered is a host's name, cut around its last number. Without one, all of it is the prefix.
type numbered struct {
	prefix, digits, suffix string
	number                 int
}

func cutNumber(name string) numbered {
	const digits = "0123456789"
	end := strings.LastIndexAny(name, digits) + 1
	prefix := strings.TrimRight(name[:end], digits)
	number, err := strconv.Atoi(name[len(prefix):end])
	if err != nil {
		return numbered{prefix: name}
	}
	return numbered{prefix, name[len(prefix):end], name[end:], number}
}

func (n numbered) compare(other numbered) int {
	return cmp.Or(cmp.Compare(n.prefix, other.prefix), cmp.Compare(n.suffix, other.suffix),
		cmp.Compare(n.number, other.number), cmp.Compare(n.digits, other.digits))
}

// CompareHosts orders names as people count: web2 comes before web10.
func CompareHosts(a, b string) int { return cutNumber(a).compare(cutNumber(b)) }

// hostList names every host, with runs of three or more written as an inventory's ranges: web[01:20].
func hostList(names []string) string {
	hosts := make([]numbered, len(names))
	for i, name := range names {
		hosts[i] = cutNumber(name)
	}
	slices.SortFunc(hosts, numbered.compare)
	var parts []string
	for hosts = slices.Compact(hosts); len(hosts) > 0; {
		first, run := hosts[0], 1
		for first.digits != "" && run < len(hosts) &&
			hosts[run] == (numbered{first.prefix, fmt.Sprintf("%0*d", len(first.digits), first.number+run), first.suffix, first.number + run}) {
			run++
		}
		if run < 3 {
			parts, hosts = append(parts, first.prefix+first.digits+first.suffix), hosts[1:]
			continue
		}
		parts, hosts = append(parts, first.prefix+"["+first.digits+":"+hosts[run-1].digits+"]"+first.suffix), hosts[run:]
	}
	return strings.Join(parts, ", ")
}

// HostList is how a line names some hosts.
func HostList(names []string) string { return oneLine(hostList(names)) }

// Count is a number with its noun, as in "1 host" and "2 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
