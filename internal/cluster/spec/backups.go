package spec

import (
	"cmp"
	"strings"

	"filippo.io/age"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Backups is what each control plane takes by itself.
type Backups struct {
	// Schedule is a calendar expression of systemd's, or empty for none.
	Schedule string
	// Folder is on each control plane, and Send is a command there that gets each new file as $1.
	Folder, Send string
	Keep         int
	// Recipients are age's public keys. With none, Slipway makes a key.
	Recipients []string
}

func (r *reader) readBackups(backups *yaml.Node) {
	r.Backups = Backups{
		Schedule: cmp.Or(text(backups.Get("schedule")), "00/6:00"), Keep: cmp.Or(number(backups.Get("keep")), 12),
		Folder: cmp.Or(text(backups.Get("folder")), "/var/backups/slipway"), Send: text(backups.Get("send")),
		Recipients: texts(backups.Get("recipients")),
	}
	if r.Backups.Schedule == "never" {
		r.Backups.Schedule = ""
	}
	for _, cleared := range []string{"/etc/kubernetes", "/var/lib/slipway/cluster", "/var/cache/slipway", "/var/lib/etcd",
		"/var/lib/kubelet"} {
		if strings.HasPrefix(r.Backups.Folder+"/", cleared+"/") {
			r.refuse(r.Pos("backups", "folder"), "a restore clears %s", cleared).WithHint("keep backups elsewhere, such as in /var/backups/slipway")
		}
	}
	for _, item := range items(backups.Get("recipients")) {
		if !IsRecipient(text(item)) {
			// An error with a line would quote it, and it may hold the private key.
			r.refuse(diag.Pos{File: item.Pos.File}, "the recipient on line %d is not one of age's public keys", item.Pos.Line).
				WithHint("'age-keygen -y KEY_FILE' prints it; it starts with age1")
		}
	}
	if MixesKinds(r.Backups.Recipients) {
		r.refuse(r.Pos("backups", "recipients"), "age does not mix post-quantum keys with others").WithHint("list keys of one kind")
	}
}

// MixesKinds reports whether some keys are post-quantum and some are not, which age refuses.
func MixesKinds(recipients []string) bool {
	postQuantum := strings.Count(" "+strings.Join(recipients, " "), " age1pq1")
	return postQuantum > 0 && postQuantum < len(recipients)
}

// IsRecipient reports whether text is one public key of age's.
func IsRecipient(text string) bool {
	_, err := age.ParseRecipients(strings.NewReader(text)) //nolint:staticcheck // operators may list the X25519 keys that they have
	return err == nil && !strings.ContainsAny(text, " \t\r\n#")
}
