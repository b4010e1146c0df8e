package ui

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

func TestHostList(t *testing.T) {
	for names, want := range map[string]string{
		"web10 web9 web8 web11":                  "web[8:11]",
		"web01 web02 web03 web05 db":             "db, web[01:03], web05",
		"a1 a2":                                  "a1, a2",
		"n1 n02 n3 n4":                           "n1, n02, n3, n4",
		"c1.x.org c2.x.org c3.x.org c4.y.org":    "c[1:3].x.org, c4.y.org",
		"10.0.0.1 10.0.0.2 10.0.0.3 10.0.1.4":    "10.0.0.[1:3], 10.0.1.4",
		"h99999999999999999999999 h1 h1 h2 h3 x": "h[1:3], h99999999999999999999999, x",
	} {
		if got := hostList(strings.Fields(names)); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func failure(host, stderr string) Result {
	return Result{Host: host, Outcome: Outcome{Status: Failed, Details: Details{Stderr: stderr}}}
}

func words(text *strings.Builder) string { return strings.Join(strings.Fields(text.String()), " ") }

func TestASlowHostHoldsBackNoFailure(t *testing.T) {
	var out strings.Builder
	view, task := NewView(&Console{Out: &out}), Task{Name: "t", Hosts: 3}
	defer view.Close()
	view.Begin(task, "slow")
	view.End(task, failure("a", "no"))
	view.End(task, failure("b", "no"))
	if view.tick(time.Now().Add(-time.Minute)); out.Len() > 0 {
		t.Fatalf("it did not wait for the same result from the last host: %s", &out)
	}
	view.tick(time.Now().Add(2 * patience))
	view.End(task, Result{Host: "slow", Outcome: Outcome{Status: OK}})
	if got, want := words(&out), "failed t a, b stderr: no ok t slow"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHostsAtTheirOwnPaceAreFolded(t *testing.T) {
	var out strings.Builder
	view := NewView(&Console{Out: &out})
	for _, host := range []string{"b", "a"} {
		for _, name := range []string{"one", "two", "two"} {
			view.End(Task{Name: name, Hosts: 2, IsFree: true}, Result{Host: host, Outcome: Outcome{Status: Changed}})
		}
	}
	view.End(Task{Name: "own", Hosts: 2, IsFree: true}, failure("a", "x"))
	view.Close()
	if got, want := words(&out), "changed one a, b changed two a, b changed two a, b failed own a stderr: x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkATaskOnAThousandHosts(b *testing.B) {
	view := NewView(&Console{Out: io.Discard})
	defer view.Close()
	for i := 0; b.Loop(); i++ {
		task := Task{Key: i, Name: "t", Hosts: 1000}
		for n := range task.Hosts {
			host := fmt.Sprint("node", n)
			view.Begin(task, host)
			view.End(task, Result{Host: host, Outcome: Outcome{Status: OK}})
		}
	}
}
