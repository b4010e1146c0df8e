package undo

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Keeping saves what handler's requests replace, if they ask for that.
func Keeping(handler wire.Handler) wire.Handler {
	var stores sync.Map // by run: func() (*store, error)
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		wanted := request.Undo
		if wanted.Run == "" || request.Check {
			return handler(ctx, request)
		}
		open, _ := stores.LoadOrStore(wanted.Run, sync.OnceValues(func() (*store, error) { return createStore(wanted.Run, wanted.Key) }))
		k := &keeper{
			ctx: context.WithoutCancel(ctx), env: process.Environment{Vars: request.Env, Dir: request.Dir}, wanted: wanted,
			open: open.(func() (*store, error)), isKnown: map[[2]string]bool{},
		}
		result, err := handler(change.Through(ctx, change.Door{Before: k.before}), request)
		if k.close(); k.unkept != nil && result != nil {
			result.Set(wire.Notes, value.DictOf(NoteTooLarge, k.unkept))
		}
		return result, err
	}
}

// keeper writes one request's entries. A failure to do so never stops the request.
type keeper struct {
	ctx    context.Context
	env    process.Environment
	wanted wire.Undo
	open   func() (*store, error)

	mu      sync.Mutex
	store   *store
	file    *os.File
	err     error
	isKnown map[[2]string]bool
	// changes counts the entries, but for those that have come to nothing.
	changes int
	// afterwards find out what has become of each thing, once the request has ended.
	afterwards []func()
	// unkept tells the user what cannot be brought back.
	unkept []string
}

func (k *keeper) before(c change.Change) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch c.Kind {
	case change.KindWrite:
		k.keepWritten(c.Words[0])
	case change.KindTree:
		k.watchTree(absolute(c.Words[0], true))
	case change.KindRemove, change.KindRename:
		for _, path := range c.Words {
			k.keepRemoved(absolute(path, false))
		}
	case change.KindAttributes:
		k.keepAttributes(absolute(c.Words[0], false))
	case change.KindProgram:
		k.keepForProgram(c.Words)
	case change.KindKernel:
		k.noteIrreversible("it changed " + c.Words[0])
	case change.KindAPI:
		if c.Words[0] != "GET" && c.Words[0] != "HEAD" {
			k.noteIrreversible("it sent a request to a server")
		}
	case change.KindCommand:
	}
	return nil
}

// isFirst reports whether the request has not met this thing before.
func (k *keeper) isFirst(kind Kind, name string) bool {
	thing := [2]string{string(kind), name}
	isFirst := !k.isKnown[thing]
	k.isKnown[thing] = true
	return isFirst
}

func (k *keeper) isOpen() bool {
	if k.file == nil && k.err == nil {
		if k.store, k.err = k.open(); k.err == nil {
			k.file, k.err = k.store.create(k.wanted.Task, k.wanted.Name)
		}
	}
	return k.err == nil
}

func (k *keeper) write(frame value.Tuple) {
	if frame[0] == "before" {
		k.changes++
	}
	if k.isOpen() {
		k.err = k.store.append(k.file, frame)
	}
}

// keep writes an entry down before its change is made, and its state after once the request has ended.
func (k *keeper) keep(e *entry) {
	k.write(e.beforeFrame())
	e.contents = nil
	k.afterwards = append(k.afterwards, func() {
		e.after = stateOf(k.ctx, e.kind, e.name)
		if e.kind == Attributes {
			e.after = attributesIn(e.after)
		}
		if e.after == e.before && !e.isLost {
			k.changes--
		}
		k.write(e.afterFrame())
	})
}

// keepState is keep for a thing whose state is all that there is to know of it.
func (k *keeper) keepState(kind Kind, name string) {
	if k.isFirst(kind, name) {
		k.keep(&entry{kind: kind, name: name, before: stateOf(k.ctx, kind, name)})
	}
}

// record writes an entry whose change has been made.
func (k *keeper) record(e *entry) {
	k.write(e.beforeFrame())
	k.write(e.afterFrame())
}

func (k *keeper) noteIrreversible(what string) {
	if k.isFirst(Irreversible, what) {
		k.write((&entry{kind: Irreversible, name: what}).beforeFrame())
	}
}

func (k *keeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, look := range k.afterwards {
		look()
	}
	if k.file != nil {
		k.file.Close()
	}
	if k.file != nil && k.changes == 0 {
		// A run that keeps failing must not push out those that can be undone.
		_ = os.Rename(k.file.Name(), k.file.Name()+finishedMark) // without the mark, it is only kept for longer
	}
	if k.err != nil {
		k.unkept = append(k.unkept, fmt.Sprintf("what '%s' replaced (%v)", k.wanted.Name, k.err))
	}
}
