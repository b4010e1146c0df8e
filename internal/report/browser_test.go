//go:build browser

package report

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/record"
)

// markup would end the page's data, run a script and fetch a picture, if it were not kept as text.
const markup = `</script><script>document.title="run"</script><img src=x onerror=alert(1)><!-- &amp; "{{.}}"`

// largeRun has 1,000 hosts and 100 tasks. Ten hosts fail alike at the last, and one in its own way.
// It was resumed a day later at task 50.
func largeRun() *record.History {
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	run := &record.History{Starts: []record.Start{{Time: start, Title: "play " + markup}, {Time: start.Add(24 * time.Hour)}}}
	run.Start, run.Status = run.Starts[0], record.Failed
	for task := range 100 {
		for host := 1; host <= 1000; host++ {
			e := record.Event{
				Host: fmt.Sprint("node", host), Task: strconv.Itoa(task), Name: fmt.Sprint("Step ", task), Status: record.OK,
				Time: run.Starts[task/50].Time.Add(time.Duration(task%50) * time.Second), Seconds: 0.3 + float64(host*task%70)/100,
			}
			switch {
			case task == 7 && host == 123:
				e.Seconds, e.Stdout = 9, "a needle"
			case task == 20:
				e.Status, e.Diff = record.Changed, fmt.Sprintf("@@ -1 +1 @@\n-old\n+id=%d\n", host)
			case task == 99 && host == 5:
				e.Status, e.Seconds, e.Stderr = record.Unreachable, 1, markup+"\x1b[2J"
			case task == 99 && host%100 == 0:
				e.Status, e.Message = record.Failed, "disk full"
			}
			if task == 99 {
				e.Name = markup
			}
			run.Results = append(run.Results, &record.Result{Event: e})
		}
	}
	return run
}

func text(selector string) string { return `document.querySelector('` + selector + `').textContent` }
func number(selector string) string {
	return `document.querySelectorAll('` + selector + `').length`
}

func open(t *testing.T, run *record.History) *tab {
	page, err := HTML(run)
	if err != nil {
		t.Fatal(err)
	}
	b := openTab(t, page)
	t.Cleanup(func() {
		if b.trouble != nil {
			t.Errorf("the browser complains: %q", b.trouble)
		}
	})
	return b
}

func TestAThousandHosts(t *testing.T) {
	b := open(t, largeRun())
	b.await(text("#extent"), "1,000 hosts · 100 tasks · 1 min 40 s")
	b.await(text("#slowest .slow"), "Step 7node123 9 s")
	b.await(number("#failures details"), "2")
	b.await(text("#failures details:nth-child(2) summary span"), "failed on 10 hosts")
	b.await(text("#diffs .added"), "+id=1\n")
	b.await(number("*")+" < 500", "true")
	b.screenshot("large")

	// Text stays text.
	b.await(text("#failures pre"), markup+`\u001b[2J`)
	b.await(text("#failures b"), markup)
	b.await("document.title", "play "+markup+" · failed")
	b.await(number("script, img"), "2")

	// The hosts that failed come first, and the last host can be scrolled to.
	b.click("#by-task", 10)
	b.click("canvas", 27)
	b.await(text("#picked summary span"), "unreachable on node5 · 1 s")
	b.await(text("#tip"), markup+"\nnode5 · unreachable · 1 s")
	b.await(`document.querySelector("canvas").getContext("2d").getImageData(document.querySelector("canvas").width - 12, 42, 1, 1).data[0] > 200`, "true")
	b.eval(`document.querySelector("#viewport").scrollTop = 1e6`)
	b.click("canvas", 375)
	b.await(text("#picked summary span")+`.split(" · ")[0]`, "ok on node999")

	b.search("NEEDLE step")
	b.await(text("#extent"), "1 result on 1 of 1,000 hosts")
	b.await(text("#matches pre"), "a needle")
	b.await(text("#failures h2"), "Failures none")
	b.screenshot("search")
	b.search("node20")
	b.await(text("#extent"), "1,100 results on 11 of 1,000 hosts")
	b.click(`#statuses [data-status="changed"]`, 10)
	b.await(text("#extent"), "11 results on 11 of 1,000 hosts")
	b.await(number("#diffs details"), "10")
	b.eval(`document.querySelector("#diffs .more").click()`)
	b.await(number("#diffs details"), "11")
}

func TestARunWithNoResults(t *testing.T) {
	b := open(t, &record.History{Starts: []record.Start{{}}, Gap: "it is damaged"})
	b.await(text("#extent"), "0 hosts · 0 tasks · 0 ms")
	b.await(text("main > .note"), "The record is incomplete: it is damaged.")
}
