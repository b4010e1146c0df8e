package states

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

// accumulatorState is file.accumulated, which collects text for a later file.managed or file.blockreplace.
// The text is kept nowhere but in the run, so a resumed run must collect it again.
func accumulatorState() *salt.State {
	return &salt.State{Traits: trait.Probe, RecordsItself: true, Apply: accumulate}
}

func accumulate(_ context.Context, task salt.Task) (salt.Result, error) {
	if !task.Own.Has("filename") {
		return salt.Result{}, errors.New("Missing parameter filename for state file.accumulated")
	} else if task.Own.Get("text") == nil {
		return salt.Result{}, errors.New("No text supplied for accumulator")
	}
	piece := salt.Accumulated{File: value.Str(task.Own.Get("filename")), Name: value.Str(task.Name)}
	isForFile := false
	for _, item := range slices.Concat(minion.AsList(task.Args.Get("require_in")), minion.AsList(task.Args.Get("watch_in"))) {
		requisite, _ := item.(*value.Dict)
		for _, module := range requisite.Names() {
			piece.Readers = append(piece.Readers, value.Str(requisite.Get(module)))
		}
		isForFile = isForFile || requisite.Has("file") || requisite == nil && strings.Contains(value.Str(item), "file")
	}
	if !isForFile {
		return salt.Result{}, fmt.Errorf("Orphaned accumulator %s in %s:%s", piece.Name, task.SLS, task.ID)
	}
	piece.Texts = minion.AsList(task.Own.Get("text"))
	result := salt.Result{Changes: &value.Dict{}}
	before := collect(task.Run.Accumulated(piece.File))
	task.Run.Accumulate(piece)
	if len(minion.AsList(collect(task.Run.Accumulated(piece.File)).Get(piece.Name))) > len(minion.AsList(before.Get(piece.Name))) {
		result.Comment = fmt.Sprintf("Accumulator %s for file %s was charged by text", piece.Name, piece.File)
	}
	return result, nil
}

// collect gives the list of texts of each accumulator, in order and without repeats.
func collect(pieces []salt.Accumulated) *value.Dict {
	all, seen := &value.Dict{}, map[[2]string]bool{}
	for _, piece := range pieces {
		if !all.Has(piece.Name) {
			all.Set(piece.Name, value.NewList())
		}
		for _, text := range piece.Texts {
			if key := [2]string{piece.Name, value.Repr(text)}; !seen[key] {
				seen[key] = true
				all.Get(piece.Name).(*value.List).Append(text)
			}
		}
	}
	return all
}

// offerAccumulators gives a managed file's template the variable "accumulator", if anything was collected for it.
func (j *job) offerAccumulators() {
	all := collect(j.Run.Accumulated(value.Str(j.Name)))
	variables, isDict := j.args.Get("context").(*value.Dict)
	if all.Len() > 0 && (isDict || !value.Truthy(j.args.Get("context"))) {
		variables = variables.Copy()
		variables.Set("accumulator", all)
		j.args.Set("context", variables)
	}
}

// prepareBlock adds to a block the accumulators that name this state, or else all those of its file.
func prepareBlock(ctx context.Context, j *job) error {
	pieces := j.Run.Accumulated(value.Str(j.Name))
	namesUs := map[string]bool{}
	for _, piece := range pieces {
		if slices.Contains(piece.Readers, j.ID) {
			namesUs[piece.Name] = true
		}
	}
	all, content := collect(pieces), ""
	if given := j.args.Get("content"); given != nil {
		content = value.Str(given)
	}
	for _, name := range all.Names() {
		if len(namesUs) > 0 && !namesUs[name] {
			continue
		}
		for _, text := range minion.AsList(all.Get(name)) {
			if content != "" {
				content += "\n"
			}
			content += value.Str(text)
		}
		j.args.Set("content", content)
	}
	return prepareText(ctx, j)
}
