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

func start(t *testing.T, s Store) (*Recorder, *Journal) {
	r := &Recorder{Secrets: &Secrets{}, Warn: func(text string) { t.Error(text) }}
	check(t, r.Create(s))
	return r, r.Start(Start{Title: "play site.yml", Args: []string{"slipway", "play", "site.yml"}, Dir: "/srv"})
}

func sampleWork(j *Journal, name string) *Work {
	return &Work{Try: Try{Place: j.Visit("web1", Digest(name))}, Name: name, Inputs: map[string]string{"path": Digest("/etc/" + name)}}
}

func sampleResult() *value.Dict {
	return value.DictOf("none", nil, "flag", true, "number", -3, "float", 0.5, "bytes", value.Bytes("\xff"), "list", []string{"é"})
}

// writeSample leaves one task finished, one failed and one in flight.
func writeSample(t *testing.T, s Store) string {
	r, j := start(t, s)
	finished, failed := sampleWork(j, "finished"), sampleWork(j, "failed")
	memory := j.Memory(finished.Place)
	must(memory.Recall("random", 100, Chance, func() (value.Value, error) { return int64(42), nil }))
	memory.Keep()
	for w, status := range map[*Work]Status{finished: Changed, failed: Failed} {
		j.Begin(w, nil)
		j.Finish(w, sampleResult(), true)
		j.Show(Event{Kind: TaskEnded, Host: w.Host, Task: w.Task, Name: w.Name, Status: status}, time.Second)
	}
	j.Fail(failed.Place)
	j.Begin(sampleWork(j, "begun"), nil)
	r.Close(Interrupted)
	return r.ID()
}

// TestVersion1 reads a file that writeSample once made. It must never be made again.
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
	r := &Recorder{Secrets: &Secrets{}, Warn: func(text string) { t.Error(text) }}
	check(t, r.Continue(h))
	j := r.Start(Start{})
	finished := sampleWork(j, "finished")
	if verdict, result := j.Begin(finished, nil); verdict != Replay || value.Repr(result) != value.Repr(sampleResult()) {
		t.Errorf("the finished task gives %v, %s", verdict, value.Repr(result))
	}
	if drawn, err := j.Memory(finished.Place).Recall("random", 100, Chance, func() (value.Value, error) { return nil, nil }); drawn != int64(42) {
		t.Errorf("the random number is %v, %v", drawn, err)
	}
	for name, want := range map[string]Verdict{"failed": Perform, "begun": Repeat, "new": Perform} {
		if verdict, _ := j.Begin(sampleWork(j, name), nil); verdict != want {
			t.Errorf("%s: got the verdict %v, want %v", name, verdict, want)
		}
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
	check(t, os.WriteFile(s.path(id), []byte(strings.Replace(string(whole), "record 1", "record 12", 1)), 0o600))
	if _, err := s.Read(id); err == nil || !strings.Contains(err.Error(), "version 12") {
		t.Errorf("a later version: %v", err)
	}
}

func TestARunningRunCannotBeClaimedOrPruned(t *testing.T) {
	s := newStore(t)
	r, j := start(t, s)
	defer r.Close(OK)
	j.Begin(sampleWork(j, "long"), nil)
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
