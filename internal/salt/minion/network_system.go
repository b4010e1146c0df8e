package minion

import (
	"errors"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	networkingDefaults = "/etc/default/networking"
	resolverFile       = "/etc/resolv.conf"
)

// networking is what network.system compares. On Debian it never changes the host's name, though it reports that it has.
type networking struct{ enabled, hostname, domain, search string }

func (n networking) String() (text string) {
	if n.search != "" {
		n.search = value.Repr(value.StringList(strings.Fields(n.search)))
	}
	lines := [][2]string{{"NETWORKING", n.enabled}, {"HOSTNAME", n.hostname}, {"DOMAIN", n.domain}, {"SEARCH", n.search}}
	for _, line := range lines {
		if line[1] != "" {
			text += line[0] + "=" + line[1] + "\n"
		}
	}
	return text
}

func isUbuntu() bool { return facts.Host{}.OSRelease()["ID"] == "ubuntu" }

func (t *task) readNetworking() (found networking, err error) {
	host := facts.Host{}
	found.hostname, _, _ = strings.Cut(host.Read("/etc/hostname"), "\n")
	for line := range strings.Lines(host.Read(resolverFile)) {
		switch words := strings.Fields(line); {
		case len(words) > 1 && words[0] == "domain":
			found.domain = words[1]
		case len(words) > 1 && words[0] == "search":
			found.search = strings.Join(words[1:], " ")
		}
	}
	if found.enabled = host.Settings(networkingDefaults)["CONFIGURE_INTERFACES"]; isUbuntu() {
		isRunning, err := t.service("networking", t.arguments).isRunning("")
		found.enabled = pick(isRunning, "yes", "no")
		return found, err
	}
	return found, nil
}

func (t *task) wantedNetworking(found networking) (networking, error) {
	wanted := found
	if t.has("enabled") {
		wanted.enabled = pick(t.isOn("enabled"), "yes", "no")
	} else if found.enabled == "" {
		return wanted, errors.New("Invalid network setting -- Setting: networking, Expected: [yes|on|true|1|True|no|off|false|0|False]")
	}
	name := t.textOr("hostname", found.hostname)
	if len(strings.Fields(name)) != 1 {
		return wanted, errors.New("Invalid network setting -- Setting: hostname, Expected: [server1.example.com]")
	}
	short, domain, hasDomain := strings.Cut(strings.TrimSpace(name), ".")
	if wanted.hostname = short; hasDomain {
		wanted.domain = domain
	}
	if t.has("search") {
		wanted.search = strings.Join(strings.Fields(strings.Join(t.texts("search"), " ")), " ")
	}
	return wanted, nil
}

func manageNetworking(t *task) error {
	found, err := t.readNetworking()
	if err != nil {
		return err
	}
	wanted, err := t.wantedNetworking(found)
	if t.comment = "Global network settings are up to date."; err != nil || found == wanted {
		return err
	}
	diff := spacedDiff(found.String(), wanted.String())
	predict := t.would("Global network settings are set to be updated:\n%s", diff)
	return t.change(change.Write(networkingDefaults), predict, func() error {
		if err := t.enableNetworking(wanted.enabled); err != nil {
			return err
		}
		// As in Salt, a line that the resolver's file lacks is not added.
		err := t.editFile(resolverFile, func(text string) string {
			for word, setting := range map[string]string{"domain": wanted.domain, "search": wanted.search} {
				text = regexp.MustCompile(`(?m)^`+word+`[ \t].*`).ReplaceAllLiteralString(text, word+" "+setting)
			}
			return text
		})
		if err != nil {
			return err
		}
		t.changes.Set("network_settings", diff)
		return t.restartNetworking()
	})
}

func (t *task) enableNetworking(answer string) error {
	if !isUbuntu() {
		return t.editFile(networkingDefaults, func(text string) string {
			text = strings.Replace(text, "\n#CONFIGURE_INTERFACES=", "\nCONFIGURE_INTERFACES=", 1)
			return files.WithVariable(text, "CONFIGURE_INTERFACES", answer)
		})
	}
	for _, name := range []string{"NetworkManager", "networking"} {
		s := t.service(name, t.arguments)
		exists, err := s.Exists(t.ctx, name)
		if exists {
			err = s.setEnabled(answer == "yes")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// editFile saves an edit of a file of settings, if it changes anything. A missing file counts as empty.
func (h host) editFile(path string, edit func(text string) string) error {
	defer files.LockEdits(h.ctx, path)()
	before, err := files.ReadSettings(path)
	if err != nil {
		return err
	}
	if after := edit(before); after != before {
		return h.disk.WriteSettings(h.ctx, path, after)
	}
	return nil
}
