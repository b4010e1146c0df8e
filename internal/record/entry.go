package record

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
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
	kindDone    kind = 'D' // done, and the result
	kindAmend   kind = 'A' // Work whose result was kept although its inputs differ
	kindMemory  kind = 'M' // Place, and the values that were recalled there
	kindRetract kind = 'R' // retraction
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
	// Obstacle says why the run cannot be resumed, if it cannot.
	Obstacle string `json:"obstacle,omitempty"`
	// Boot tells whether the machine has restarted since, and so may have lost what it had not yet put on disk.
	Boot string `json:"boot,omitempty"`
}

type end struct {
	Time   time.Time `json:"time"`
	Status Status    `json:"status"`
}

// Place names a task on a host, in a way that outlasts edits elsewhere in the files.
type Place struct {
	Host string `json:"host"`
	// Task is from Journal.Visit.
	Task string `json:"task"`
	// Part tells apart the items of a loop, and the like.
	Part string `json:"part,omitempty"`
}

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
	Files        string `json:"files,omitempty"`
	IsIdempotent bool   `json:"idempotent,omitempty"`
	// IsShared marks work that one host does for all.
	IsShared bool `json:"shared,omitempty"`
	// IsStale asks for the work to be done even if it had finished, since there is a new reason for it.
	IsStale bool `json:"-"`
}

type intent struct {
	Work
	Time time.Time `json:"time"`
}

type done struct {
	Try
	Files   string `json:"files,omitempty"`
	Changed bool   `json:"changed,omitempty"`
}

// retraction takes back what is known of a place, so that a resumed run works there again.
type retraction struct {
	Place
	// IsCleanup is set if the place did not fail, but was reached on the way out from a failure.
	IsCleanup bool `json:"cleanup,omitempty"`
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
