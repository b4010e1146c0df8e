package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func newStore(t *testing.T) Store {
	dir := t.TempDir()
	return Store{filepath.Join(dir, "runs"), filepath.Join(dir, "key")}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, s Store) *Recorder {
	r := &Recorder{Secrets: &Secrets{}, Warn: func(text string) { t.Error(text) }}
	check(t, r.Create(s))
	r.Start(Start{Title: "play site.yml", Args: []string{"slipway", "play", "site.yml"}, Dir: "/srv"})
	return r
}

func sampleWork(name string) Work {
	return Work{Try: Try{Place: Place{Host: "web1", Task: name}}, Name: name}
}

func sampleResult() *value.Dict {
	return value.DictOf("none", nil, "flag", true, "number", -3, "float", 0.5, "bytes", value.Bytes("\xff"), "list", []string{"é"})
}

// writeSample leaves one task finished, one failed and one in flight.
func writeSample(t *testing.T, s Store) string {
	r := start(t, s)
	for name, status := range map[string]Status{"finished": Changed, "failed": Failed} {
		w := sampleWork(name)
		r.Intend(w, false)
		r.Finish(Done{Try: w.Try, Changed: true}, must(wire.Marshal(sampleResult())))
		r.Show(Event{Kind: TaskEnded, Host: w.Host, Task: w.Task, Name: w.Name, Status: status}, time.Second)
	}
	r.Retract(Retraction{Place: sampleWork("failed").Place})
	r.Intend(sampleWork("begun"), false)
	r.Close(Interrupted)
	return r.ID()
}

// TestVersion1 reads a file of that version with the same tasks as writeSample. It must never be made again.
func TestVersion1(t *testing.T) {
	h := must(Store{"testdata/v1", "testdata/v1/key"}.Read("sample"))
	var shown []string
	for _, r := range h.Results {
		shown = append(shown, fmt.Sprint(r.Host, " ", r.Name, " ", r.Status, " ", r.Seconds))
	}
	if slices.Sort(shown); h.Status != Interrupted || h.Title != "play site.yml" || h.Gap != "" ||
		!slices.Equal(shown, []string{"web1 begun in flight 0", "web1 failed failed 1", "web1 finished changed 1"}) {
		t.Errorf("got %+v, with %q", h.Summary, shown)
	}

	s := Store{t.TempDir(), "testdata/v1/key"}
	check(t, os.WriteFile(s.path("sample"), must(os.ReadFile("testdata/v1/sample.run")), 0o600))
	h = must(s.Claim("sample"))
	defer h.Release()
	works := h.AllWork()
	if len(works) != 2 || len(h.Failing) != 1 || len(h.Memories) != 1 {
		t.Fatalf("got %+v", h.Past)
	}
	if result := must(wire.Unmarshal(works[0].Result)); value.Repr(result) != value.Repr(sampleResult()) {
		t.Errorf("the finished task gives %s", value.Repr(result))
	}
	if !works[1].IsInFlight() || works[1].HasReceipts {
		t.Errorf("the task that was begun is not in doubt: %+v", works[1])
	}
}

func TestATornTailIsDroppedAndDamageIsNoticed(t *testing.T) {
	s := newStore(t)
	id := writeSample(t, s)
	whole := must(os.ReadFile(s.path(id)))
	f := must(openFile(s.path(id), must(s.readKey()), os.O_RDONLY))
	_, afterStart, err := f.frameAt(headerSize)
	check(t, errors.Join(err, f.Close()))

	for size := int(afterStart); size < len(whole); size += 7 {
		check(t, os.WriteFile(s.path(id), whole[:size], 0o600))
		h := must(s.Claim(id))
		if h.Status != Crashed || h.Gap != "" {
			t.Fatalf("cut at %d: %s, %q", size, h.Status, h.Gap)
		}
		r := &Recorder{Secrets: &Secrets{}}
		check(t, r.Continue(h))
		r.Start(Start{})
		r.Close(OK)
		if h = must(s.Read(id)); h.Status != OK || h.Gap != "" || len(h.Starts) != 2 {
			t.Fatalf("cut at %d and resumed: %s, %q", size, h.Status, h.Gap)
		}
	}
	// The first length, a sealed byte, and one far into the record.
	for _, at := range []int64{afterStart, afterStart + 10, int64(len(whole)) - 150} {
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x40
		check(t, os.WriteFile(s.path(id), damaged, 0o600))
		if h := must(s.Read(id)); h.Gap != "it is damaged" {
			t.Errorf("damage at %d: %q", at, h.Gap)
		}
	}
	check(t, os.WriteFile(s.path(id), []byte(strings.Replace(string(whole), "record 2", "record 12", 1)), 0o600))
	if _, err := s.Read(id); err == nil || !strings.Contains(err.Error(), "version 12") {
		t.Errorf("a later version: %v", err)
	}
}

func TestARunningRunCannotBeClaimedOrPruned(t *testing.T) {
	s := newStore(t)
	r := start(t, s)
	defer r.Close(OK)
	r.Intend(sampleWork("long"), false)
	if _, err := s.Claim(r.ID()); !errors.Is(err, errInUse) {
		t.Errorf("claiming it: %v", err)
	}
	s.prune(time.Now().Add(2 * keptAge))
	if runs := must(s.List()); len(runs) != 1 || runs[0].Status != Running {
		t.Errorf("got %+v", runs)
	}
}

func TestPruning(t *testing.T) {
	for name, c := range map[string]struct {
		count, want int
		size        int64
		apart       time.Duration
	}{
		"by count": {keptRuns + 5, keptRuns - 1, 0, time.Second},
		"by size":  {5, 2, keptBytes / 2, time.Second},
		"one huge": {2, 1, keptBytes + 1, time.Second},
		"by age":   {5, 3, 0, keptAge * 2 / 5},
	} {
		s, now := Store{Dir: t.TempDir()}, time.Now()
		for i := range c.count {
			path, at := s.path(fmt.Sprint(i)), now.Add(-time.Duration(i)*c.apart)
			check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, c.size), os.Chtimes(path, at, at)))
		}
		s.prune(now)
		if left := must(s.files()); len(left) != c.want || left[0].Name() != "0.run" {
			t.Errorf("%s: %d are left, want the latest %d", name, len(left), c.want)
		}
	}
}

func TestSecrets(t *testing.T) {
	var s Secrets
	s.Add(value.DictOf("name", []string{"abcdef", "defghi", "ab", "", "--"}, "flag", true))
	for text, want := range map[string]string{
		"xabcdefghix":       "x" + mask + "x",
		"ab, slab and abba": mask + ", slab and abba",
		"name -- True":      "name -- True",
		"YWJjZGVm":          mask,
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
