package spec

import (
	"cmp"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func (r *reader) readAddons(addons *yaml.Node) {
	traefik := addons.Get("traefik")
	r.Addons = Addons{
		Traefik: value.Truthy(valueOf(traefik)) || traefik.IsDict(), Headlamp: value.Truthy(valueOf(addons.Get("headlamp"))),
		TraefikCertificate: r.existing(traefik.Get("certificate")), TraefikKey: r.existing(traefik.Get("key")),
		TraefikVersion: strings.TrimPrefix(text(traefik.Get("version")), "v"),
		MetricsServer:  value.Truthy(valueOf(addons.Get("metrics_server"))), LocalPath: value.Truthy(valueOf(addons.Get("local_path"))),
	}
	if (r.Addons.TraefikCertificate == "") != (r.Addons.TraefikKey == "") {
		r.refuse(traefik.Pos, "'traefik' needs both 'certificate' and 'key'").
			WithHint("give the two files of its default certificate, or neither")
	}
	r.readLoadBalancers(addons.Get("metallb"))
	for _, item := range items(addons.Get("manifests")) {
		r.readManifests(item)
	}
	for _, item := range items(addons.Get("charts")) {
		chart := Chart{
			Name: text(item.Get("name")), Reference: text(item.Get("chart")), Repository: text(item.Get("repository")),
			Version: text(item.Get("version")), Values: dict(item.Get("values")),
		}
		chart.Namespace = cmp.Or(text(item.Get("namespace")), chart.Name)
		if chart.IsLocal = chart.Repository == "" && !strings.Contains(chart.Reference, "://"); chart.IsLocal {
			if chart.Reference = r.existing(item.Get("chart")); chart.Version != "" {
				r.refuse(posOf(item, "version"), "the chart '%s' is a path, which has only one version", chart.Name).
					WithHint("add its 'repository', or take 'version' out")
			}
		} else if chart.Version == "" && !strings.HasSuffix(chart.Reference, ".tgz") {
			r.refuse(item.Pos, "the chart '%s' needs a version", chart.Name).WithHint("without one, any 'up' might upgrade it")
		}
		if slices.ContainsFunc(r.Addons.Charts, func(c Chart) bool { return c.Name == chart.Name && c.Namespace == chart.Namespace }) {
			r.refuse(item.Pos, "the release '%s' is given twice", chart.Name).WithHint("give one another name or namespace")
		}
		r.Addons.Charts = append(r.Addons.Charts, chart)
	}
}

// readManifests parses each file now, so that a slip in one is not found after the cluster is built.
func (r *reader) readManifests(item *yaml.Node) {
	paths := []string{r.existing(item)}
	if entries, err := os.ReadDir(paths[0]); err == nil {
		dir := paths[0]
		paths = nil
		for _, entry := range entries {
			if slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(entry.Name())) && !entry.IsDir() {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
		if len(paths) == 0 {
			r.refuse(item.Pos, "%s holds no manifest", dir).WithHint("a folder's .yml, .yaml and .json files are applied, but not its subfolders")
		}
	}
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			if _, err := yaml.ParseAll(data, path, yaml.Dialect{}); err != nil {
				r.mistakes = append(r.mistakes, err)
			}
		} else if _, missing := os.Stat(r.path(item)); missing == nil { // otherwise that has been said
			r.refuse(item.Pos, "cannot read %s: %w", path, errors.Unwrap(err)).WithHint("mend it, or take it out")
		}
	}
	r.Addons.Manifests = append(r.Addons.Manifests, paths...)
}

// readLoadBalancers refuses addresses that a host, the API, a pod or a Service has already.
func (r *reader) readLoadBalancers(list *yaml.Node) {
	for _, item := range items(list) {
		first, last, isRange := parseRange(text(item))
		if !isRange {
			r.refuse(item.Pos, "'%s' is not a range of IPv4 addresses", text(item)).
				WithHint("write it as 192.0.2.100-192.0.2.120, or as 192.0.2.96/28")
			continue
		}
		taken := []string{r.API.Address, r.Network.Pods.Addr().String(), r.Network.Services.Addr().String()}
		for _, h := range r.Hosts {
			taken = append(taken, h.Address, h.NodeAddress.String())
		}
		for _, given := range taken {
			if address, err := netip.ParseAddr(given); err == nil && address.Compare(first) >= 0 && address.Compare(last) <= 0 {
				r.refuse(item.Pos, "%s holds %s, which the cluster uses already", text(item), address).
					WithHint("give MetalLB free addresses on the hosts' subnet")
				break
			}
		}
		r.checkOutside(first.String(), item.Pos)
		r.Addons.LoadBalancers = append(r.Addons.LoadBalancers, first.String()+"-"+last.String())
	}
}

// parseRange reads an address, a prefix, or two addresses with a dash between them.
func parseRange(text string) (first, last netip.Addr, isRange bool) {
	if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Addr().Is4() && prefix == prefix.Masked() {
		end := prefix.Addr().As4()
		for bit := prefix.Bits(); bit < 32; bit++ {
			end[bit/8] |= 0x80 >> (bit % 8)
		}
		return prefix.Addr(), netip.AddrFrom4(end), true
	}
	from, to, hasEnd := strings.Cut(text, "-")
	if !hasEnd {
		to = from
	}
	first, _ = netip.ParseAddr(strings.TrimSpace(from))
	last, _ = netip.ParseAddr(strings.TrimSpace(to))
	return first, last, first.Is4() && last.Is4() && first.Compare(last) <= 0
}
