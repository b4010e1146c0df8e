package record

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
)

// kind is an entry's first byte. JSON follows it, and then a value in wire's encoding, each after its length.
type kind byte

const (
	kindStart   kind = 'S' // Start
	kindEnd     kind = 'Z' // end
	kindEvent   kind = 'E' // Event
	kindIntent  kind = 'I' // intent, before any of the work is sent
	kindLocker  kind = 'L' // Locker, before the first request whose outcome goes there
	kindSent    kind = 'Q' // Sent, before the request leaves
	kindAnswer  kind = 'N' // Sent, and its answer, if the work goes on to a further request
	kindCollect kind = 'C' // Locker, and what it held
	kindPin     kind = 'P' // Pin
	kindDone    kind = 'D' // Done, and the result
	kindAmend   kind = 'A' // Work whose result was kept although its inputs differ
	kindMemory  kind = 'M' // Place, and the values that were recalled there
	kindRetract kind = 'R' // Retraction
)

// Start is how a run was started, or resumed.
type Start struct {
	Time time.Time `json:"time"`
	// Title may be shown. Args and Env may hold secrets.
	Title string   `json:"title"`
	Args  []string `json:"args"`
	Env   []string `json:"env,omitempty"`
	Dir   string   `json:"dir"`
	// IsAdHoc marks a single command or a dry run, such as one makes to look into a failure.
	IsAdHoc bool `json:"ad_hoc,omitempty"`
	// Rules names the release of Ansible whose rules held. Version 1 has none.
	Rules string `json:"rules,omitempty"`
	// Scope differs if the flags that choose the hosts and the tasks do.
	Scope string `json:"scope,omitempty"`
	// Obstacle says why the run cannot be resumed, if it cannot.
	Obstacle string `json:"obstacle,omitempty"`
	// UndoKey seals what the hosts keep of the things that the run replaces. Without one they keep nothing.
	UndoKey string `json:"undo_key,omitempty"`
	// Boot tells whether the machine has restarted since, and so may have lost what it had not yet put on disk.
	Boot string `json:"boot,omitempty"`
}

// Enter goes to the run's folder, and restores its settings unless the environment has others now.
func (s Start) Enter() error {
	if err := os.Chdir(s.Dir); err != nil {
		return fmt.Errorf("cannot enter the folder that the run was started in: %w", err)
	}
	err := os.Setenv("PWD", s.Dir)
	for _, pair := range s.Env {
		name, text, _ := strings.Cut(pair, "=")
		if _, isSet := os.LookupEnv(name); !isSet {
			err = errors.Join(err, os.Setenv(name, text))
		}
	}
	return err
}

type end struct {
	Time   time.Time `json:"time"`
	Status Status    `json:"status"`
}

// Place names a task on a host, in a way that outlasts edits elsewhere in the files.
type Place struct {
	Host string `json:"host"`
	// Task is the same for every host that comes to the task the same number of times.
	Task string `json:"task"`
	// Part tells apart the items of a loop, and the like.
	Part string `json:"part,omitempty"`
}

// Whole returns the place of the task, rather than of one of its parts.
func (p Place) Whole() Place { return Place{Host: p.Host, Task: p.Task} }

// Try is one try at a place.
type Try struct {
	Place
	Number int `json:"try,omitempty"`
}

// Work is something that must not simply be done twice.
type Work struct {
	Try
	Name string   `json:"name"`
	Pos  diag.Pos `json:"pos"`
	// Inputs are digests of all that the outcome depends on, by the names that the user knows.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Files is the digest of the files that were sent. It is known only afterwards.
	Files string `json:"files,omitempty"`
	// IsShared marks work that one host does for all.
	IsShared bool `json:"shared,omitempty"`
	// IsCleanup marks work on the way out from a failure that stands.
	IsCleanup bool `json:"cleanup,omitempty"`
	// HasReceipts says that the work has no effect but through its Sent entries. With none of those, it has not begun.
	HasReceipts bool `json:"receipts,omitempty"`
}

type intent struct {
	Work
	Time time.Time `json:"time"`
	// ChangedBefore is set if an earlier try at this place may have changed the host.
	ChangedBefore bool `json:"changed_before,omitempty"`
}

// Sent is one request of some work.
type Sent struct {
	Try
	// Index counts the work's requests. A request that is sent again, because it had not run, keeps its index.
	Index int `json:"index,omitempty"`
	// To names the host that got it, which may be a delegate.
	To     string `json:"to,omitempty"`
	Op     string `json:"op,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Locker and Token find its outcome on the host. Without them, nothing can.
	Locker string `json:"locker,omitempty"`
	Token  []byte `json:"token,omitempty"`
}

// Locker is a file on a host, in which an agent leaves outcomes.
type Locker struct {
	Path  string `json:"path"`
	Route Route  `json:"route"`
	// NeedsInventory is set if the route also takes a password or a plugin.
	NeedsInventory bool `json:"needs_inventory,omitempty"`
}

// Route is the way to a locker's host and user. It holds no password.
type Route struct {
	Local            bool          `json:"local,omitempty"`
	Name             string        `json:"name,omitempty"`
	Address          string        `json:"address,omitempty"`
	Port             int           `json:"port,omitempty"`
	User             string        `json:"user,omitempty"`
	KeyFile          string        `json:"key_file,omitempty"`
	LeadingSSHArgs   string        `json:"leading_ssh_args,omitempty"`
	SSHArgs          string        `json:"ssh_args,omitempty"`
	SSHProgram       string        `json:"ssh_program,omitempty"`
	SkipHostKeyCheck bool          `json:"skip_host_key_check,omitempty"`
	Timeout          time.Duration `json:"timeout,omitempty"`
	TempDir          string        `json:"temp_dir,omitempty"`
	Connection       string        `json:"connection,omitempty"`
	BecomeMethod     string        `json:"become_method,omitempty"`
	BecomeUser       string        `json:"become_user,omitempty"`
	BecomeProgram    string        `json:"become_program,omitempty"`
	BecomeFlags      string        `json:"become_flags,omitempty"`
}

// Pin is the user's decision about a task whose condition would now choose other hosts than those that did it.
type Pin struct {
	Task string `json:"task"`
	// Done are the places where it was done. Their condition is taken to hold.
	Done []Place `json:"done"`
	// SkipsOthers is set if no other host is to do it.
	SkipsOthers bool `json:"skips_others,omitempty"`
}

// Done is how some work ended.
type Done struct {
	Try
	Files   string `json:"files,omitempty"`
	Changed bool   `json:"changed,omitempty"`
	// InDoubt is set if the run went on without knowing what the host had done.
	InDoubt bool `json:"in_doubt,omitempty"`
}

// Retraction takes back what is known of a place, so that a resumed run works there again.
// With neither flag, the place is where a host failed.
type Retraction struct {
	Place
	// IsCleanup is set if the place was reached on the way out from a failure.
	IsCleanup bool `json:"cleanup,omitempty"`
	// IsRewind is set if the place is simply to be passed again.
	IsRewind bool `json:"rewind,omitempty"`
	// Changed is set if the work there had changed the host. Version 1 has it only in the work's result.
	Changed bool `json:"changed,omitempty"`
}

func encodeEntry(k kind, fields any, blob []byte) []byte {
	text, _ := json.Marshal(fields) // they are plain structs of this package
	entry := append(make([]byte, 0, 1+2*binary.MaxVarintLen32+len(text)+len(blob)), byte(k))
	entry = append(binary.AppendUvarint(entry, uint64(len(text))), text...)
	return append(binary.AppendUvarint(entry, uint64(len(blob))), blob...)
}

type entry struct {
	kind       kind
	text, blob []byte
}

func decodeEntries(frame []byte) (entries []entry, err error) {
	for len(frame) > 0 {
		e := entry{kind: kind(frame[0])}
		frame = frame[1:]
		for _, part := range []*[]byte{&e.text, &e.blob} {
			length, width := binary.Uvarint(frame)
			if width <= 0 || length > uint64(len(frame)-width) {
				return nil, errDamaged
			}
			*part, frame = frame[width:width+int(length)], frame[width+int(length):]
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// take decodes an entry's fields, and hands them to use.
func take[T any](e entry, use func(T)) error {
	var fields T
	if err := json.Unmarshal(e.text, &fields); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	use(fields)
	return nil
}
