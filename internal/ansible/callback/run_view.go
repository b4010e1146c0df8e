package callback

import (
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/inventory"
)

// runView names the run's plays and tasks, and finds them again for a plugin that asks. It is an external.CallbackHost.
type runView struct {
	project *project.Project
	// showsNotes is set if no native output does.
	showsNotes bool
	// keys numbers the starts of tasks that the plugins have been told of in the current play.
	keys    map[*event.TaskStarted]int
	lastKey int
	// items holds the results so far of each loop that is under way.
	items map[loopOnHost][]*event.Result

	// mu guards the rest, which plugins read while later events are described.
	mu sync.Mutex
	// ids holds the identifier of each *playbook.Play and *playbook.Task, and named holds those by identifier.
	ids      map[any]string
	named    map[string]any
	playVars map[*playbook.Play]*vars.Play
	playDir  string
}

type loopOnHost struct {
	task *event.TaskStarted
	host string
}

func newRunView(p *project.Project) *runView {
	return &runView{
		project: p, keys: map[*event.TaskStarted]int{}, items: map[loopOnHost][]*event.Result{},
		ids: map[any]string{}, named: map[string]any{}, playVars: map[*playbook.Play]*vars.Play{},
	}
}

// id returns an identifier in the form of Ansible's.
func (v *runView) id(playOrTask any) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ids[playOrTask] == "" {
		var b [16]byte
		_, _ = rand.Read(b[:]) // it never fails
		id := fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		v.ids[playOrTask], v.named[id] = id, playOrTask
	}
	return v.ids[playOrTask]
}

func (v *runView) enterPlay(e event.PlayStarted) {
	clear(v.keys)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.playVars[e.Play], v.playDir = e.Vars, e.Play.Dir
}

func (v *runView) Scope(host, playID, taskID string) (*templar.Scope, error) {
	all, err := v.variables(host, playID, taskID)
	if err != nil {
		return nil, err
	}
	return v.project.Engine.Scope(all), nil
}

func (v *runView) variables(host, playID, taskID string) (templar.Vars, error) {
	v.mu.Lock()
	task, _ := v.named[taskID].(*playbook.Task)
	if play, isNamed := v.named[playID].(*playbook.Play); isNamed && task == nil {
		task = &playbook.Task{Frame: play.Frame}
	}
	var playVars *vars.Play
	if task != nil {
		playVars = v.playVars[task.Play]
	}
	playDir := v.playDir
	v.mu.Unlock()

	store := v.project.Vars
	switch {
	case playVars != nil:
		return playVars.TaskView(host, task)
	case task != nil:
		return store.Play(task.Play).TaskView(host, task)
	case host != "":
		return store.HostView(host, playDir)
	}
	return templar.Overlay(templar.Overlay(nil, store.Options), store.Extra), nil
}

func (v *runView) WithInventory(changes bool, use func(*inventory.Inventory)) {
	v.project.Vars.WithInventory(changes, use)
}

func (v *runView) Files() []string { return v.project.Files.Loaded() }
