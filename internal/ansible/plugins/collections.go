package plugins

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// MaxRedirects bounds a chain of redirects, which may be a loop.
const MaxRedirects = 20

var qualifiedPattern = regexp.MustCompile(`^\w+\.\w+(\.\w+)+$`)

// IsQualified reports whether name starts with a namespace and a collection.
func IsQualified(name string) bool {
	return strings.Contains(name, ".") && qualifiedPattern.MatchString(name)
}

// Split parts a qualified name into its collection and the rest.
func Split(name string) (collection, rest string) {
	parts := strings.SplitN(name, ".", 3)
	return parts[0] + "." + parts[1], parts[2]
}

// CollectionRoots returns the folders that may hold an ansible_collections folder, best first.
func (c *Catalog) CollectionRoots() (roots []string) {
	for i, base := range c.listing().bases {
		if dir := filepath.Join(base, "collections"); i == 0 || datafile.IsDir(dir) {
			roots = append(roots, dir)
		}
	}
	return append(roots, c.Config.List("COLLECTIONS_PATHS")...)
}

// CollectionDir returns the folder of an installed collection, or "". playDir may be empty.
func (c *Catalog) CollectionDir(collection, playDir string) string {
	if collection == "ansible.builtin" || collection == "ansible.legacy" {
		return ""
	}
	key := [2]string{collection, playDir}
	if dir, ok := c.collections.Load(key); ok {
		return dir.(string)
	}
	roots := c.CollectionRoots()
	if playDir != "" && len(c.listing().bases) == 0 {
		roots = append([]string{filepath.Join(playDir, "collections")}, roots...)
	}
	dir := collectionIn(collection, roots...)
	if dir == "" && c.BundledRoot() != "" {
		dir = collectionIn(collection, c.BundledRoot())
	}
	if dir == "" && strings.HasPrefix(collection, "ansible._") && c.CoreDir() != "" {
		dir = collectionIn(collection, filepath.Join(c.CoreDir(), "_internal")) // those that come with ansible-core
	}
	if dir != "" {
		c.collections.Store(key, dir)
	}
	return dir
}

func collectionIn(collection string, roots ...string) string {
	for _, root := range roots {
		if filepath.Base(root) != "ansible_collections" {
			root = filepath.Join(root, "ansible_collections")
		}
		if dir := filepath.Join(root, strings.Replace(collection, ".", "/", 1)); datafile.IsDir(dir) {
			return dir
		}
	}
	return ""
}

// InCollection returns the file of the plugin with that qualified name, or "".
func (c *Catalog) InCollection(kind Kind, name string) string {
	collection, rest := Split(name)
	dir := c.CollectionDir(collection, "")
	if dir == "" {
		return ""
	}
	path := filepath.Join(dir, "plugins", string(kind), strings.ReplaceAll(rest, ".", "/"))
	if datafile.IsFile(path + ".py") {
		return path + ".py"
	}
	return named(filesIn(filepath.Dir(path), kind, 0), filepath.Base(path))
}

// FilesBeside returns the files that may define the filter or test with that qualified name.
func (c *Catalog) FilesBeside(kind Kind, name string) []string {
	collection, rest := Split(name)
	dir := c.CollectionDir(collection, "")
	if dir == "" {
		return nil
	}
	return filesIn(filepath.Dir(filepath.Join(dir, "plugins", string(kind), strings.ReplaceAll(rest, ".", "/"))), kind, 0)
}

// Route is what a collection's meta/runtime.yml says of one name.
type Route struct {
	// Redirect is the name to use instead. Deprecation is a warning. Action names an action plugin.
	Redirect, Deprecation, Action string
}

// Route looks a qualified name up. A name that has been removed is an error.
func (c *Catalog) Route(kind Kind, name string) (Route, error) {
	collection, rest := Split(name)
	dir := c.CollectionDir(collection, "")
	if dir == "" {
		return Route{}, nil
	}
	return c.routeIn(filepath.Join(dir, "meta", "runtime.yml"), kind, name, rest)
}

func (c *Catalog) routeIn(file string, kind Kind, name, key string) (Route, error) {
	if !datafile.IsFile(file) {
		return Route{}, nil
	}
	runtime, err := c.Files.Load(file)
	if err != nil {
		return Route{}, err
	}
	entry := runtime.Get("plugin_routing").Get(string(kind)).Get(key)
	if tombstone := entry.Get("tombstone"); !tombstone.IsNull() {
		return Route{}, diag.Errorf(diag.Pos{}, "%s", strings.TrimSpace(name+" has been removed. "+textOf(tombstone, "warning_text"))).
			WithHint("%s says so", tombstone.Pos)
	}
	route := Route{Redirect: textOf(entry, "redirect"), Action: textOf(entry, "action_plugin")}
	if notice := entry.Get("deprecation"); !notice.IsNull() {
		route.Deprecation = strings.TrimSpace(fmt.Sprintf("%s has been deprecated. %s", name, textOf(notice, "warning_text")))
	}
	return route, nil
}

func textOf(node *yaml.Node, key string) string {
	if found := node.Get(key); !found.IsNull() {
		return value.Str(found.Value)
	}
	return ""
}

// Moved returns the qualified name of a plugin that was once built into Ansible, or "". Without
// ansible-core's own table, it looks in the collections that those plugins moved to.
func (c *Catalog) Moved(kind Kind, short string) (string, error) {
	if core := c.CoreDir(); core != "" {
		route, err := c.routeIn(filepath.Join(core, "config", "ansible_builtin_runtime.yml"), kind, "ansible.builtin."+short, short)
		return route.Redirect, err
	}
	const heirs = "ansible.posix community.general ansible.netcommon community.crypto community.docker community.mysql" +
		" community.postgresql community.mongodb community.rabbitmq community.libvirt community.grafana community.zabbix" +
		" community.proxysql community.vmware containers.podman kubernetes.core amazon.aws community.aws"
	for collection := range strings.FieldsSeq(heirs) {
		name := collection + "." + short
		if !IsQualified(name) {
			break
		}
		route, err := c.Route(kind, name)
		if cmp.Or(route.Redirect, c.InCollection(kind, name)) != "" || err != nil {
			return name, err
		}
	}
	return "", nil
}
