package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/value"
)

// Options say how objects are applied or removed. The zero Options apply on the server, as "slipway".
type Options struct {
	Strategy Strategy
	// Manager and Force, which takes fields from other managers, are for ServerSide.
	Manager string
	Force   bool
	// PatchTypes are for Patch: "strategic-merge" and "merge", in the order to try them.
	PatchTypes []string
	// OnlyExisting creates nothing.
	OnlyExisting bool
	// Deletion holds the fields of a DeleteOptions.
	Deletion *value.Dict
	// Wait, if set, holds up each object until the one before it is ready, or gone.
	Wait *Wait
	// WaitLast starts waiting only when every object has been dealt with.
	WaitLast bool
	// KeepGoing leaves a failure in its object's Outcome, and goes on.
	KeepGoing bool
}

// Outcome is what became of one object.
type Outcome struct {
	Resource Resource
	// Before and After are nil where the object does not exist.
	Before, After *value.Dict
	// Answer is the server's to a deletion.
	Answer  *value.Dict
	Changed bool
	Waited  time.Duration
	Err     error
}

// Apply makes the cluster hold objects. Namespaces and custom resource definitions go first. The
// outcomes are in the order of objects, and come with an error too, for what had been done by then.
func (c *Client) Apply(ctx context.Context, objects []*value.Dict, o Options) ([]Outcome, error) {
	o.Manager = cmp.Or(o.Manager, "slipway")
	return (&batch{Client: c, Options: o, objects: slices.Clone(objects)}).run(ctx)
}

// Remove deletes objects as Apply makes them, but Namespaces and custom resource definitions go last.
func (c *Client) Remove(ctx context.Context, objects []*value.Dict, o Options) ([]Outcome, error) {
	return (&batch{Client: c, Options: o, objects: slices.Clone(objects), removing: true}).run(ctx)
}

// batch is one call of Apply or Remove.
type batch struct {
	*Client
	Options
	objects  []*value.Dict
	outcomes []Outcome
	removing bool
}

func (b *batch) run(ctx context.Context) ([]Outcome, error) {
	b.outcomes = make([]Outcome, len(b.objects))
	// A removed API is refused before anything changes.
	for i := range b.objects {
		if b.outcomes[i].Err = b.modernize(ctx, i); b.outcomes[i].Err != nil && !b.KeepGoing {
			return b.outcomes, b.outcomes[i].Err
		}
	}
	for _, i := range b.order() {
		if b.outcomes[i].Err == nil {
			b.outcomes[i] = b.handle(ctx, b.objects[i])
		}
		if b.outcomes[i].Err != nil && !b.KeepGoing {
			return b.outcomes, b.outcomes[i].Err
		}
	}
	for i := range b.outcomes {
		outcome := &b.outcomes[i]
		if b.WaitLast {
			b.await(ctx, outcome)
		}
		if isCRD(outcome.After) && !change.Checking(ctx) { // so that the next task can use it
			outcome.Err = b.establish(ctx, outcome)
		}
		if outcome.Err != nil && !b.KeepGoing {
			return b.outcomes, outcome.Err
		}
	}
	return b.outcomes, ctx.Err()
}

func (b *batch) modernize(ctx context.Context, i int) error {
	object := b.objects[i]
	apiVersion, kind := object.GetString("apiVersion"), object.GetString("kind")
	removal, removed := findRemoval(apiVersion, kind)
	if !removed {
		return nil
	}
	if _, err := b.Resource(ctx, apiVersion, kind); !isUnknownKind(err) {
		return err
	}
	converted, err := removal.convert(object, b.removing)
	if err == nil {
		b.objects[i] = converted
		described := Describe(object)
		if r, err := b.Resource(ctx, removal.replacement, kind); err == nil && !r.Namespaced {
			described = kind + " " + Name(object)
		}
		b.warn("%s: this server no longer has %s, so %s was used", described, apiVersion, removal.replacement)
	}
	return err
}

func (b *batch) order() []int {
	var foundations, others []int
	for i, object := range b.objects {
		if isCRD(object) || isNamespace(object) {
			foundations = append(foundations, i)
		} else {
			others = append(others, i)
		}
	}
	if b.removing {
		return append(others, foundations...)
	}
	return append(foundations, others...)
}

func (b *batch) handle(ctx context.Context, object *value.Dict) (outcome Outcome) {
	definition := b.definitionOf(object)
	if definition != nil && definition.After != nil && !change.Checking(ctx) {
		if err := b.establish(ctx, definition); err != nil {
			return Outcome{Err: err}
		}
	}
	r, err := b.Resource(ctx, object.GetString("apiVersion"), object.GetString("kind"))
	switch unborn := isUnknownKind(err) && definition != nil; {
	case unborn && (b.removing || b.OnlyExisting):
		return Outcome{}
	case unborn && change.Checking(ctx) && definition.Changed:
		return Outcome{After: object, Changed: true}
	case err != nil:
		return Outcome{Err: err}
	}
	object = withoutServerFields(object, r).Copy()
	object.Set("kind", r.Kind)
	object.Set("apiVersion", r.APIVersion)
	if b.removing {
		outcome, err = b.remove(ctx, r, object)
	} else {
		outcome, err = b.write(ctx, r, object, &b.Options)
	}
	if change.Checking(ctx) && !b.removing && Code(err) == http.StatusNotFound && b.wouldCreateNamespace(Namespace(object)) {
		return Outcome{Resource: r, After: object, Changed: true}
	}
	if outcome.Err = err; !b.WaitLast {
		b.await(ctx, &outcome)
	}
	return outcome
}

func (b *batch) remove(ctx context.Context, r Resource, object *value.Dict) (outcome Outcome, err error) {
	outcome.Resource = r
	if err := r.checkAddress(Namespace(object), Name(object)); err != nil {
		b.warn("%s was not deleted: %s", Describe(object), err)
		return outcome, nil
	}
	if outcome.Before, err = b.Get(ctx, r, Namespace(object), Name(object)); err != nil {
		return outcome, fmt.Errorf("Failed to retrieve requested object: %s: %w", Describe(object), err)
	} else if outcome.Before == nil {
		return outcome, nil
	}
	if outcome.Answer, err = b.Delete(ctx, r, Namespace(object), Name(object), b.Deletion); err != nil {
		return outcome, fmt.Errorf("Failed to delete object: %s: %w", Describe(object), err)
	}
	outcome.Changed = true
	return outcome, nil
}

func (b *batch) await(ctx context.Context, o *Outcome) {
	if o.Err != nil || b.Wait == nil || change.Checking(ctx) || cmp.Or(o.After, o.Before) == nil {
		return
	}
	started := time.Now()
	if b.removing {
		o.Err = b.AwaitGone(ctx, o.Resource, o.Before, *b.Wait)
	} else {
		o.After, o.Err = b.AwaitReady(ctx, o.Resource, o.After, *b.Wait)
	}
	o.Waited = time.Since(started)
}

// establish waits until the server serves the kind of a custom resource definition that was applied.
func (b *batch) establish(ctx context.Context, definition *Outcome) error {
	wait := Wait{Timeout: time.Minute, Interval: time.Second, Condition: Condition{Type: "Established", Status: "True"}}
	if definition.Err != nil || (!definition.Changed && wait.Condition.Holds(definition.After)) {
		return definition.Err
	}
	if definition.After, definition.Err = b.AwaitReady(ctx, definition.Resource, definition.After, wait); definition.Err != nil {
		return definition.Err
	}
	// Discovery follows a moment later.
	spec := definition.After.GetDict("spec")
	for _, version := range Dicts(spec, "versions") {
		if version.Get("served") == true && definition.Err == nil {
			definition.Err = wait.Poll(ctx, func() (bool, error) {
				_, err := b.Resource(ctx, spec.GetString("group")+"/"+version.GetString("name"), Text(spec, "names", "kind"))
				if isUnknownKind(err) {
					return false, nil
				}
				return true, err
			})
		}
	}
	return definition.Err
}

// definitionOf returns the outcome of the batch's own definition of object's kind, or nil.
func (b *batch) definitionOf(object *value.Dict) *Outcome {
	for i, other := range b.objects {
		if !isCRD(other) || Text(other, "spec", "names", "kind") != object.GetString("kind") {
			continue
		}
		for _, version := range Dicts(other, "spec", "versions") {
			if Text(other, "spec", "group")+"/"+version.GetString("name") == object.GetString("apiVersion") {
				return &b.outcomes[i]
			}
		}
	}
	return nil
}

func (b *batch) wouldCreateNamespace(name string) bool {
	return slices.ContainsFunc(b.outcomes, func(o Outcome) bool { return o.Before == nil && isNamespace(o.After) && Name(o.After) == name })
}

func isCRD(object *value.Dict) bool { return object.GetString("kind") == "CustomResourceDefinition" }

func isNamespace(object *value.Dict) bool {
	return object.GetString("kind") == "Namespace" && object.GetString("apiVersion") == "v1"
}

func isUnknownKind(err error) bool {
	_, unknown := errors.AsType[*UnknownKindError](err)
	return unknown
}
