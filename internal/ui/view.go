package ui

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	redrawEvery = 100 * time.Millisecond
	// patience is how long a result waits for the same one from other hosts, if it is worth seeing early.
	patience = 2 * time.Second
)

// View shows a run in any language: results that hosts have in common are folded and, on a terminal,
// progress is drawn below them. It is safe for concurrent use, once its fields are set.
type View struct {
	// HideOK and HideSkipped leave out such results, unless they have something to say.
	HideOK, HideSkipped bool
	// Adjust, if set, may change each result before it is counted and shown.
	Adjust func(*Result)

	console *Console
	began   time.Time
	closed  chan struct{}

	mu       sync.Mutex
	progress progress
	// pending are the tasks that have results yet to be shown, the oldest first.
	pending     []*fold
	tallies     map[string]Tally
	shownPhase  string
	hasShown    bool
	statusWidth int
}

// NewView starts a view, which must be closed.
func NewView(console *Console) *View {
	v := &View{console: console, began: time.Now(), closed: make(chan struct{}), tallies: map[string]Tally{}, statusWidth: len(Changed)}
	if v.progress.reset(); console.IsLive() {
		go v.refresh()
	}
	return v
}

func (v *View) refresh() {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		select {
		case <-v.closed:
			return
		case now := <-ticker.C:
			v.tick(now)
		}
	}
}

func (v *View) tick(now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.console.isPaused() {
		return
	}
	for i, f := range slices.Backward(v.pending) {
		if f.isOverdue(now) {
			v.showUpTo(i)
			break
		}
	}
	width, _ := v.console.size()
	v.console.setFooter(v.progress.lines(now, now.Sub(v.began), width))
}

// enter makes task the current one. In lockstep, that ends the one before.
func (v *View) enter(task Task) {
	if !task.IsFree && task != v.progress.task {
		v.showUpTo(len(v.pending) - 1)
		v.progress.reset()
		v.showPhase(task.Phase)
	}
	v.progress.task = task
}

// Begin says that a host is working on a task.
func (v *View) Begin(task Task, host string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.enter(task)
	v.progress.begin(task, host)
}

// Retry says that a host's try failed, and that the next of so many comes after a delay.
func (v *View) Retry(host string, left int, delay time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if w := v.progress.working[host]; w != nil {
		w.triesLeft, w.nextTry = left, time.Now().Add(delay)
	}
}

// Output gives more of what a host's command has printed. The last of it is shown below the progress.
func (v *View) Output(host string, lines []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if w := v.progress.working[host]; w != nil {
		w.output = append(w.output, lines...)
		w.output = w.output[max(0, len(w.output)-outputShown):]
	}
}

// Pass says that a host is through with a task, and has nothing to show for it.
func (v *View) Pass(task Task, host string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.enter(task)
	v.progress.end(host)
	v.showFinished()
}

// End gives a host's result.
func (v *View) End(task Task, r Result) {
	if v.Adjust != nil {
		v.Adjust(&r)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.enter(task)
	at := slices.IndexFunc(v.pending, func(f *fold) bool { return f.task == task && !f.ended[r.Host] })
	if at < 0 {
		at, v.pending = len(v.pending), append(v.pending, newFold(task))
	}
	if r.IsItem {
		v.progress.noteItem(r)
	} else {
		v.progress.sumUp(&r)
		if v.tallies[r.Host] == nil {
			v.tallies[r.Host] = Tally{}
		}
		v.tallies[r.Host][r.Status]++
		v.progress.end(r.Host)
	}
	if v.pending[at].add(r); task.IsFree && len(v.pending[at].ended) >= task.Hosts {
		v.showUpTo(at)
	}
	v.showFinished()
}

func (v *View) showFinished() {
	if v.progress.done() >= v.progress.task.Hosts && !v.progress.task.IsFree {
		v.showUpTo(len(v.pending) - 1)
	}
}

// showUpTo also shows the older tasks, so that each host's results keep their order.
func (v *View) showUpTo(last int) {
	for _, f := range v.pending[:last+1] {
		v.show(f)
	}
	v.pending = slices.Delete(v.pending, 0, last+1)
}

// Settle shows every result that waits, and takes the progress away until a host begins again.
func (v *View) Settle() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.console.setFooter(nil)
	v.showUpTo(len(v.pending) - 1)
	v.progress.reset()
}

// Remark writes a line under a phase's heading.
func (v *View) Remark(phase string, color Color, text string) {
	v.Settle()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.showPhase(phase)
	v.console.Print(color, margin+text)
}

// Heading settles the view, and opens a section below it.
func (v *View) Heading(text string) {
	v.Settle()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.shownPhase = ""
	v.showPhase(text)
}

// Warn writes a warning, unless it has been written before.
func (v *View) Warn(message string) { v.console.Warn(message) }

// Tallies returns each host's counts. Call it when no host is working.
func (v *View) Tallies() map[string]Tally { return v.tallies }

// Close settles the view for good, and names the hosts that an interruption caught at work.
func (v *View) Close() {
	close(v.closed)
	v.mu.Lock()
	caught := map[string][]string{}
	for host, w := range v.progress.working {
		caught[w.task.Name] = append(caught[w.task.Name], host)
	}
	v.mu.Unlock()
	if len(caught) > 0 {
		v.console.Say("") // the terminal has echoed ^C
	}
	v.Settle()
	for _, name := range slices.Sorted(maps.Keys(caught)) {
		v.console.PrintSpans(Span{Plain, margin}, Span{Red, "stopped"}, Span{Plain, "  " + oneLine(name) + "  " + HostList(caught[name])})
	}
}
