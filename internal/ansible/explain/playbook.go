package explain

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/value"
)

// Account is one history of a variable, and the places in a playbook where it holds.
type Account struct {
	places []place
	Trace  *origin.Trace
}

type place struct {
	what string
	pos  diag.Pos
}

// maxPlaces is how many of an account's places are named.
const maxPlaces = 3

// Where names the places, with shorten applied to each file's name.
func (a *Account) Where(shorten func(string) string) string {
	var names []string
	for _, p := range a.places[:min(maxPlaces, len(a.places))] {
		if p.pos.IsKnown() {
			p.what += fmt.Sprintf(" at %s:%d", shorten(p.pos.File), p.pos.Line)
		}
		names = append(names, p.what)
	}
	if more := len(a.places) - maxPlaces; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// InPlays returns each different history that key has in the plays, and the tasks that may set it as they run.
func (e *Explainer) InPlays(plays []*playbook.Play, key string) (accounts []*Account, later []origin.Step, err error) {
	byHistory := map[string]*Account{}
	note := func(view *vars.View, where place) {
		trace := e.Trace(view, key)
		history := origin.Style{ShowSecrets: true, Path: filepath.Clean}.Format(trace)
		if byHistory[history] == nil {
			byHistory[history] = &Account{Trace: trace}
			accounts = append(accounts, byHistory[history])
		}
		if account := byHistory[history]; !slices.Contains(account.places, where) {
			account.places = append(account.places, where)
		}
	}
	for _, play := range plays {
		playVars, seen := e.Vars.Play(play), map[[3]any]bool{}
		for task := range playbook.Tasks(slices.Concat(play.Sections[:]...), false) {
			view, err := playVars.TaskView(e.Host.Name, task)
			if err != nil {
				return nil, nil, err
			}
			name := e.Path(view, key)[0]
			if step, sets := setBy(task, name); sets && !slices.ContainsFunc(later, func(s origin.Step) bool { return s.Pos == step.Pos }) {
				later = append(later, step)
			}
			if scope := [3]any{task.Role, task.Vars, task.Params}; !seen[scope] {
				seen[scope] = true
				note(view, placeOf(task, name))
			}
		}
	}
	return accounts, later, nil
}

func placeOf(task *playbook.Task, variable string) place {
	switch {
	case task.Vars.Has(variable) || task.Params.Has(variable):
		return place{"the task", task.Pos}
	case task.Role != nil:
		return place{what: "the role " + task.Role.Name}
	}
	return place{"the play", task.Play.Pos}
}

func setBy(task *playbook.Task, variable string) (origin.Step, bool) {
	step := origin.Step{Effect: origin.Later}
	if register := task.Source.Get("register"); register != nil && value.Str(register.Value) == variable {
		step.Pos, step.Source, step.Written = register.Pos, "register", variable
	} else if written, sets := task.Args.Find(variable); sets && task.Is("set_fact") {
		step.Pos, step.Source, step.Written = task.ArgPos(variable), "set_fact", written
	}
	step.Secret = holdsVault(step.Written) || datafile.IsEncrypted(step.Pos.File)
	return step, step.Source != ""
}
