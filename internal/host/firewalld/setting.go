package firewalld

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
)

// Setting is something that firewall-cmd can query, add and remove.
type Setting struct {
	zone               string // empty for a zone's own existence
	query, add, remove string
	// removeOffline is for firewall-offline-cmd, where that spells it differently.
	removeOffline string
	// listedAs are the words to look for in the answer to query, where that is not a yes or a no.
	listedAs  []string
	canExpire bool
	timeout   int64
}

// Zone is the existence of a zone.
func Zone(name string) Setting {
	return Setting{query: "--get-zones", listedAs: []string{name}, add: "--new-zone=" + name, remove: "--delete-zone=" + name}
}

// Target is what a zone does with packets that match nothing. Removing it restores the default.
func Target(zone, target string) Setting {
	return Setting{
		zone: zone, query: "--get-target", listedAs: []string{target, strings.Trim(target, "%")},
		add: "--set-target=" + target, remove: "--set-target=default",
	}
}

// Switch is a setting of a zone that has no value, such as "masquerade".
func Switch(zone, name string) Setting {
	return Setting{zone: zone, query: "--query-" + name, add: "--add-" + name, remove: "--remove-" + name}
}

// Item is an entry in one of a zone's lists. The kind is firewall-cmd's name for it, such as "rich-rule".
func Item(zone, kind, text string) Setting {
	text = strings.TrimSpace(text)
	s := Switch(zone, kind+"="+text)
	s.canExpire = kind != "source" && kind != "interface"
	switch kind {
	case "service":
		s.removeOffline = "--remove-service-from-zone=" + text
	case "interface":
		s.add = "--change-interface=" + text // it may be in another zone
	}
	return s
}

// StoredOnly reports whether the running firewall cannot change the setting.
func (s Setting) StoredOnly() bool { return s.listedAs != nil }

func (s Setting) isIn(answer process.Result) bool {
	if s.listedAs == nil {
		return answer.Code == 0
	}
	return slices.ContainsFunc(strings.Fields(answer.Stdout), func(word string) bool { return slices.Contains(s.listedAs, word) })
}
