package undo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// reverter answers one request of an undo.
type reverter struct {
	ctx      context.Context
	stores   []*store
	manager  packages.Manager
	versions func() (map[string]string, error)
}

// Answering answers the operations of this package, and leaves the others to handler.
func Answering(handler wire.Handler) wire.Handler {
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if strings.HasPrefix(request.Op, "undo.") {
			return answer(ctx, request)
		}
		return handler(ctx, request)
	}
}

func answer(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	// A thing is put back whole, even if the controller gives up meanwhile.
	r := &reverter{ctx: context.WithoutCancel(ctx), stores: findStores(request.Args.GetString("run"), request.Args.GetString("key"))}
	r.manager = packages.Detect(packages.Host{LockTimeout: time.Minute})
	r.versions = sync.OnceValues(func() (map[string]string, error) { return packages.Versions(ctx, r.manager) })
	defer r.lock()()
	var key string
	var reply any
	var err error
	switch request.Op {
	case OpList:
		key = "requests"
		reply, err = r.list()
	case OpRevert:
		key = "outcomes"
		reply, err = r.revert(request.Args.GetString("id"))
	case OpFinish:
		key = "outcomes"
		reply, err = r.finish()
	default:
		err = fmt.Errorf("this agent cannot answer '%s'", request.Op)
	}
	encoded, _ := json.Marshal(reply) // they are plain structs
	return value.DictOf(key, string(encoded)), err
}

// lock waits for the agent of an undo that was cut off, which finishes its request.
func (r *reverter) lock() (unlock func()) {
	if len(r.stores) == 0 {
		return func() {}
	}
	folder, err := os.Open(r.stores[0].dir)
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX) // some file systems have no locks
	return func() { folder.Close() }
}

// each reads the requests whose ID is wanted, oldest first.
func (r *reverter) each(isWanted func(id string) bool, use func(*kept)) error {
	for _, s := range r.stores {
		for _, path := range s.paths() {
			if !isWanted(idOf(path)) {
				continue
			}
			k, err := s.read(path)
			if err != nil {
				return err
			}
			use(k)
		}
	}
	return nil
}

func all(string) bool { return true }

// changeOf describes an entry as things stand now.
func (r *reverter) changeOf(k *kept, e *entry) Change {
	var now string
	if e.kind == Package {
		versions, _ := r.versions() // then they count as changed since
		now = versions[e.name]
	} else if !k.IsReverted {
		now = stateOf(r.ctx, e.kind, e.name)
	}
	// If the agent was killed before it could look again, a file that changed at that time is the request's work.
	if !e.hasAfter && (e.kind == File || e.kind == Attributes) && !hasChangedAfter(e.name, k.written.Add(10*time.Second)) {
		if e.after = now; e.kind == Attributes {
			e.after = attributesIn(now)
		}
	}
	return Change{Kind: e.kind, Name: e.name, Action: e.action(), Before: e.before, After: e.after, Now: now, IsLost: e.isLost}
}

func hasChangedAfter(path string, moment time.Time) bool {
	var s unix.Stat_t
	return unix.Lstat(path, &s) == nil && time.Unix(s.Ctim.Unix()).After(moment)
}

func (r *reverter) list() (requests []Request, err error) {
	err = r.each(all, func(k *kept) {
		for _, e := range k.entries {
			k.Changes = append(k.Changes, r.changeOf(k, e))
		}
		requests = append(requests, k.Request)
	})
	return requests, err
}

// revert deals with one request's entries, latest first. One that fails keeps the request for another try.
func (r *reverter) revert(id string) (outcomes []Outcome, err error) {
	var marking error
	err = r.each(func(other string) bool { return other == id }, func(k *kept) {
		if k.IsReverted {
			return
		}
		outcomes = r.revertPackages(k)
		for _, e := range k.entries {
			if e.kind == Package || e.kind == Restarted || e.kind == Irreversible {
				continue
			}
			c := r.changeOf(k, e)
			// What the request left at a mount point was the root of the file system that has just gone.
			wasCovered := slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Kind == Mount && o.Name == e.name && o.Fate == Reverted })
			if wasCovered && c.Kind == File && c.Before == "" {
				c.After = c.Now
			}
			outcome := Outcome{Change: c, Fate: c.FateIf(c.Now)}
			if outcome.Fate == Reverted {
				outcome.note(restore(r.ctx, e))
			}
			outcomes = append(outcomes, outcome)
		}
		if !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Fate == Failed }) {
			marking = k.mark(revertedMark)
		}
	})
	return outcomes, errors.Join(err, marking)
}

func (o *Outcome) note(err error) {
	if errors.Is(err, errHoldsMore) {
		o.Fate, o.Reason = ChangedSince, err.Error()
	} else if err != nil {
		o.Fate, o.Reason = Failed, strings.TrimSpace(err.Error())
	}
}

// revertPackages takes a request's packages together, since they depend on each other.
func (r *reverter) revertPackages(k *kept) (outcomes []Outcome) {
	wanted := map[string]string{}
	for _, e := range k.entries {
		if e.kind == Package {
			c := r.changeOf(k, e)
			if outcomes = append(outcomes, Outcome{Change: c, Fate: c.FateIf(c.Now)}); c.FateIf(c.Now) == Reverted {
				wanted[e.name] = e.before
			}
		}
	}
	if len(wanted) == 0 {
		return outcomes
	}
	failure := packages.Revert(r.ctx, r.manager, wanted)
	now, err := packages.Versions(r.ctx, r.manager)
	for i, o := range outcomes {
		if o.Fate == Reverted && (err != nil || now[o.Name] != o.Before) {
			outcomes[i].note(errors.Join(failure, err, errors.New("it is not at that version")))
		}
	}
	return outcomes
}

// finish starts the services that the run had stopped, and restarts those that it had restarted.
func (r *reverter) finish() (outcomes []Outcome, err error) {
	var reverted []*kept
	wasRunning, isRestarted := map[string]bool{}, map[string]bool{}
	err = r.each(all, func(k *kept) {
		if k.IsFinished || !k.IsReverted {
			return
		}
		for _, e := range slices.Backward(k.entries) {
			e.contents = nil
			if _, isKnown := wasRunning[e.name]; e.kind == Running && !isKnown {
				wasRunning[e.name] = e.before == on
			}
			isRestarted[e.name] = isRestarted[e.name] || e.kind == Restarted
			isRestarted[unitFiles] = isRestarted[unitFiles] || (e.kind == File && strings.Contains(e.name, "/systemd/system/"))
		}
		reverted = append(reverted, k)
	})
	if systemd, isSystemd := services.Detect(process.Environment{}).(*services.Systemd); isSystemd && isRestarted[unitFiles] {
		_, _ = systemd.ReloadUnits(r.ctx) // if that fails, so do the restarts
	}
	delete(isRestarted, unitFiles)
	for _, name := range slices.Sorted(maps.Keys(isRestarted)) {
		if !wasRunning[name] && !isRestarted[name] {
			continue
		}
		action := services.Restart
		switch isRunning := stateOf(r.ctx, Running, name) == on; {
		case !isRunning && wasRunning[name]:
			action = services.Start
		case !isRunning || !isRestarted[name]:
			continue
		}
		outcome := Outcome{Change: Change{Kind: Restarted, Name: name, Action: string(action)}, Fate: Reverted}
		_, failure := services.Detect(process.Environment{}).Control(r.ctx, name, action)
		outcome.note(failure)
		outcomes = append(outcomes, outcome)
	}
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Fate == Failed }) {
		return outcomes, err
	}
	for _, k := range reverted {
		err = errors.Join(err, k.mark(finishedMark))
	}
	return outcomes, err
}
