package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// rosterKeys are what an entry may have. The last two concern only how salt-ssh gets its Python there.
const rosterKeys = "host port user passwd priv sudo sudo_user timeout ssh_options identities_only minion_opts grains mine_functions tty thin_dir"

var jinjaPattern = regexp.MustCompile(`(?m)^[^#\n]*\{[{%]`)

// RosterOptions are what the command line says of hosts. The roster's own entries win.
type RosterOptions struct {
	File, User, KeyFile    string
	Sudo, SkipHostKeyCheck bool
	// AsRoot uses sudo wherever the roster does not forbid it, since a minion runs as root.
	AsRoot bool
	Forks  int
	// Hosts may send the connections to a lab.
	Hosts *engine.Engine
}

// LocalHost returns this machine as the only minion.
func (c *Config) LocalHost(id string) []master.Host {
	host := master.Host{
		Name: id,
		Route: func() (engine.Route, error) {
			return engine.Route{Target: remote.Target{Local: true, Name: id}}, nil
		},
		Grains: func() (*value.Dict, error) { return c.grains, nil }, SavedGrains: c.savedGrains,
	}
	c.addReclass(&host)
	return []master.Host{host}
}

// Roster returns the roster's hosts or, if there is none, the nodes of the reclass model.
func (c *Config) Roster(options RosterOptions) (hosts []master.Host, err error) {
	named := cmp.Or(options.File, c.entries.text("roster_file"))
	file := cmp.Or(expandHome(named), filepath.Join(c.dir, "roster"))
	listed, err := readRoster(file)
	if errors.Is(err, fs.ErrNotExist) && named == "" && c.Reclass != nil {
		for _, name := range cmp.Or(c.Reclass.Pillar, c.Reclass.Top).Names() {
			listed = append(listed, yaml.Entry{Key: yaml.NodeOf(name, diag.Pos{}), Value: yaml.NodeOf(name, diag.Pos{})})
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Errorf(diag.Pos{}, "there is no roster at %s", file).
			WithHint("with no minions to register, the hosts come from a roster, a reclass ext_pillar, or 'slipway salt -i INVENTORY'")
	} else if err != nil {
		return nil, err
	}
	for _, entry := range listed {
		host, err := c.rosterHost(entry, options)
		if err != nil {
			return nil, err
		}
		c.addReclass(&host)
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func readRoster(file string) ([]yaml.Entry, error) {
	text, err := bounded.ReadFile(file)
	if err != nil {
		return nil, err
	} else if at := jinjaPattern.FindIndex(text); at != nil {
		return nil, diag.Errorf(diag.Pos{File: file, Line: 1 + strings.Count(string(text[:at[0]]), "\n")}, "Jinja is not supported in a roster").
			WithHint("write the hosts out, or use an inventory with 'slipway salt -i'")
	}
	root, err := readDict(file)
	if err != nil {
		return nil, err
	}
	return root.Entries, nil
}

// rosterEntry lays a host's own keys over the configuration's and the command line's.
func (c *Config) rosterEntry(entry yaml.Entry, options RosterOptions) (*value.Dict, error) {
	settings := value.DictOf("user", "root", "sudo", options.AsRoot)
	for _, key := range []string{"user", "port", "passwd", "priv", "sudo", "sudo_user", "timeout", "identities_only", "minion_opts"} {
		if v := c.entries.get("ssh_" + key); v != nil {
			settings.Set(key, v)
		}
	}
	settings.Set("ssh_options", c.entries.get("ssh_options"))
	for key, given := range value.DictOf("user", options.User, "priv", options.KeyFile, "sudo", options.Sudo).All() {
		if value.Truthy(given) {
			settings.Set(key, given)
		}
	}
	own := entry.Value.Entries
	if defaults := c.entries["roster_defaults"].Value; defaults != nil {
		own = slices.Concat(defaults.Entries, own)
	}
	for _, setting := range own {
		if known := strings.Fields(rosterKeys); !slices.Contains(known, setting.Name()) {
			return nil, diag.Errorf(setting.Key.Pos, "the roster key '%s' is not supported", setting.Name()).Suggesting(setting.Name(), known)
		}
		if setting.Name() == "minion_opts" {
			for _, option := range setting.Value.Entries {
				if err := refuseUnsupported(option); err != nil {
					return nil, err
				}
			}
		}
		settings.Set(setting.Name(), setting.Value.Value)
	}
	if address, isText := entry.Value.Value.(string); isText {
		settings.Set("host", address)
	} else if !entry.Value.IsDict() {
		return nil, diag.Errorf(entry.Key.Pos, "the roster must give '%s' an address, or a dictionary with 'host'", entry.Name())
	}
	return settings, nil
}

func (c *Config) rosterHost(entry yaml.Entry, options RosterOptions) (master.Host, error) {
	settings, err := c.rosterEntry(entry, options)
	if err != nil {
		return master.Host{}, err
	}
	text := func(key string) string { return strings.Join(texts(settings.Get(key)), "") }
	number := func(key string) int {
		parsed, notNumber := value.ToInt(cmp.Or[value.Value](settings.Get(key), int64(0)))
		n, _ := value.AsIndex(parsed)
		if notNumber != nil || n < 0 {
			err = diag.Errorf(entry.Key.Pos, "the %s of '%s' must be a number, not %s", key, entry.Name(), value.Repr(settings.Get(key)))
		}
		return n
	}
	target := remote.Target{
		Name: entry.Name(), Address: cmp.Or(text("host"), entry.Name()), Port: number("port"), User: text("user"), Password: text("passwd"),
		KeyFile: c.keyFile(text("priv")), Timeout: time.Duration(cmp.Or(number("timeout"), 60)) * time.Second, SSHArgs: sshArgs(settings),
		SkipHostKeyCheck: options.SkipHostKeyCheck || value.Truthy(c.entries.get("ignore_host_keys")),
	}
	var become remote.Become
	if user := cmp.Or(text("sudo_user"), "root"); value.Truthy(settings.Get("sudo")) && user != target.User {
		become = remote.Become{Method: "sudo", User: user, Password: target.Password}
	}
	host := master.Host{Name: entry.Name(), Options: settings.GetDict("minion_opts").Copy()}
	followOldNames(host.Options)
	if mine := settings.Get("mine_functions"); mine != nil {
		host.Options.Set("mine_functions", mine)
	}
	grains := host.Options.GetDict("grains").Copy()
	grains.Update(settings.GetDict("grains"))
	host.Grains = func() (*value.Dict, error) { return grains, nil }
	host.Route = func() (engine.Route, error) { return options.Hosts.Route(target, become) }
	return host, err
}

// keyFile falls back on the key that salt-ssh made for itself, if there is one.
func (c *Config) keyFile(named string) string {
	if named == "agent-forwarding" {
		return ""
	} else if named != "" {
		return expandHome(named)
	}
	own := filepath.Join(c.entries.text("root_dir"), cmp.Or(c.entries.text("pki_dir"), defaultDir+"/pki/master"), "ssh", "salt-ssh.rsa")
	if _, err := os.Stat(own); err != nil {
		return ""
	}
	return own
}

func sshArgs(settings *value.Dict) string {
	options := texts(settings.Get("ssh_options"))
	if value.Truthy(settings.Get("identities_only")) {
		options = append(options, "IdentitiesOnly=yes")
	}
	for i, option := range options {
		// salt-ssh puts each into a shell's command line as it is, so the user's own quotes are meant for that.
		if words, err := shellwords.Split(option); err == nil {
			option = strings.Join(words, " ")
		}
		options[i] = "-o " + shellwords.Quote(option)
	}
	return strings.Join(options, " ")
}
