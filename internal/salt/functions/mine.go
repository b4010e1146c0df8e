package functions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/matcher"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// peersAtOnce bounds how many hosts one mine.get asks at a time.
const peersAtOnce = 32

// mine stands in for a master's store. A host runs one of its mine_functions when another first
// asks for it, and the answer is kept until that host calls mine.update.
type mine struct {
	entries sync.Map // of mineKey to *mineEntry
}

type mineKey struct{ host, name string }

type mineEntry struct {
	sync.Mutex
	// known is set once the host has been asked, and present if it had an answer.
	known, present bool
	value          value.Value
	readers        matcher.Target // has no Expression if all may read
}

func (m *mine) functions() table {
	return table{"mine.get": m.get, "mine.send": m.send, "mine.update": m.update, "mine.delete": m.delete, "mine.flush": m.flush, "mine.valid": validMineFunctions}
}

// lock returns a host's entry, locked.
func (m *mine) lock(host, name string) *mineEntry {
	stored, _ := m.entries.LoadOrStore(mineKey{host, name}, &mineEntry{})
	entry := stored.(*mineEntry)
	entry.Lock()
	return entry
}

// mineCall is one of the mine_functions.
type mineCall struct {
	salt.Call
	readers matcher.Target
}

// mineCallOf reads a definition: keywords, or a list of arguments and keywords.
func mineCallOf(name string, definition value.Value) mineCall {
	call := mineCall{Call: salt.Call{Keywords: &value.Dict{}}}
	items, isList := value.AsSlice(definition)
	if !isList {
		items = []value.Value{definition}
	}
	for _, item := range items {
		if keywords, isDict := item.(*value.Dict); isDict {
			call.Keywords.Update(keywords)
		} else if isList {
			call.Args = append(call.Args, item)
		}
	}
	call.Function = cmp.Or(call.Keywords.GetString("mine_function"), name)
	call.readers = matcher.Target{Expression: call.Keywords.Get("allow_tgt"), Kind: cmp.Or(call.Keywords.GetString("allow_tgt_type"), "glob")}
	for _, key := range []string{"mine_function", "allow_tgt", "allow_tgt_type"} {
		call.Keywords.Delete(key)
	}
	return call
}

// fill runs a function for a locked entry. As in Salt, one that raises an exception leaves the entry as
// it was. A host that cannot be asked is an error, since a master would have had its last answer.
func (e *mineEntry) fill(c *call, function mineCall) (filled bool, _ error) {
	if strings.HasPrefix(function.Function, "mine.") || strings.HasPrefix(function.Function, "state.") {
		return false, failure("%s is not supported as a mine function", function.Function)
	}
	result, err := c.minion.Call(render.BeginRun(c.ctx), function.Call)
	if _, isException := errors.AsType[*value.Error](err); isException {
		c.minion.Warn(fmt.Sprintf("the mine function %s failed: %v", function.Function, err))
		e.known = true
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("the mine function %s of %s: %w", function.Function, c.minion.ID(), err)
	}
	e.known, e.present, e.value, e.readers = true, true, value.DeepCopy(result.Value), function.readers
	return true, nil
}

func (c *call) mineFunctions() (*value.Dict, error) {
	setting, err := c.mergedSetting("mine_functions", omitted{grains: true})
	definitions, _ := setting.(*value.Dict)
	return definitions, err
}

// learn finds what a host has under a name: what it has sent, or else the result of one of its mine_functions.
func (e *mineEntry) learn(asked *call, name string) (err error) {
	id := asked.minion.ID()
	if host, isConfigurable := asked.minion.(salt.Configurable); isConfigurable {
		if asked.minion, err = host.WithOwnSettings(asked.ctx); err != nil {
			return fmt.Errorf("the mine of %s: %w", id, err)
		}
	}
	definitions, err := asked.mineFunctions()
	if err != nil {
		return err
	}
	entries, err := asked.keptEntries()
	if err != nil {
		return err
	}
	definition, isDefined := definitions.Find(name)
	if kept := entries.GetDict(name); kept != nil && (!isDefined || !asked.isOverwritten(kept)) {
		e.restore(kept)
	} else if isDefined {
		_, err = e.fill(asked, mineCallOf(name, definition))
	}
	return err
}

// read returns what a peer has for the caller under a name.
func (m *mine) read(c *call, peer salt.Minion, name string) (v value.Value, present bool, _ error) {
	entry := m.lock(peer.ID(), name)
	defer entry.Unlock()
	if !entry.known {
		if err := entry.learn(&call{ctx: render.BeginRun(c.ctx), minion: peer}, name); err != nil {
			return nil, false, err
		}
		entry.known = true
	}
	if entry.present && value.Truthy(entry.readers.Expression) {
		if allowed, err := matcher.Matches(c.ctx, c.minion, entry.readers); !allowed {
			return nil, false, err
		}
	}
	return value.DeepCopy(entry.value), entry.present, nil
}

func (m *mine) get(c *call) (value.Value, error) {
	var target, wanted value.Value
	kind, oldKind, excludeSelf := "glob", "", false
	if err := c.bind("tgt fun tgt_type? exclude_minion? expr_form??", &target, &wanted, &kind, &excludeSelf, &oldKind); err != nil {
		return nil, err
	}
	names, byName := value.AsSlice(wanted)
	if !byName {
		names = value.StringList(strings.Split(value.Str(wanted), ",")).Items
		byName = len(names) > 1
	}
	peers, err := c.minion.Peers(c.ctx, target, cmp.Or(oldKind, kind))
	if err != nil {
		return nil, err
	}
	all := &value.Dict{}
	for _, name := range names {
		answers, err := m.readAll(c, peers, value.Str(name))
		if err != nil {
			return nil, err
		}
		if excludeSelf {
			answers.Delete(c.minion.ID())
		}
		if !byName {
			return answers, nil
		} else if answers.Len() > 0 {
			all.Set(value.Str(name), answers)
		}
	}
	return all, nil
}

func (m *mine) readAll(c *call, peers []salt.Minion, name string) (*value.Dict, error) {
	values, present, failures := make([]value.Value, len(peers)), make([]bool, len(peers)), make([]error, len(peers))
	var asking sync.WaitGroup
	slots := make(chan struct{}, peersAtOnce)
	for i, peer := range peers {
		slots <- struct{}{}
		asking.Go(func() {
			values[i], present[i], failures[i] = m.read(c, peer, name)
			<-slots
		})
	}
	asking.Wait()
	answers := value.NewDict(len(peers))
	for i, peer := range peers {
		if present[i] {
			answers.Set(peer.ID(), values[i])
		}
	}
	return answers, cmp.Or(failures...)
}

func (m *mine) send(c *call) (value.Value, error) {
	var name, oldName string
	var args []value.Value
	var keywords *value.Dict
	if err := c.bind("name? * func? **", &name, &args, &oldName, &keywords); err != nil {
		return nil, err
	} else if name = cmp.Or(name, oldName); name == "" {
		return nil, c.bind("name **", &name, &keywords)
	}
	function := mineCallOf(name, keywords)
	function.Args = args
	return m.store(c, name, function)
}

func (m *mine) store(c *call, name string, function mineCall) (bool, error) {
	entry := m.lock(c.minion.ID(), name)
	defer entry.Unlock()
	if isFilled, err := entry.fill(c, function); !isFilled {
		return false, err
	}
	return true, c.keep(value.DictOf(name, entry.kept()), nil)
}

// each visits the caller's entries, locked.
func (m *mine) each(c *call, visit func(name string, entry *mineEntry)) {
	for stored := range m.entries.Range {
		if key := stored.(mineKey); key.host == c.minion.ID() {
			entry := m.lock(key.host, key.name)
			visit(key.name, entry)
			entry.Unlock()
		}
	}
}

func (m *mine) update(c *call) (value.Value, error) {
	var clearAll bool
	var given value.Value
	err := c.bind("clear? mine_functions?", &clearAll, &given)
	definitions, failed := c.mineFunctions()
	if err = cmp.Or(err, failed); err != nil {
		return nil, err
	}
	if !value.Truthy(given) {
		if definitions.Len() == 0 {
			return nil, nil
		}
		return true, m.forget(c, func(name string) bool { return clearAll || definitions.Has(name) })
	}
	if clearAll {
		if err := m.drop(c, definitions, func(string) bool { return true }); err != nil {
			return nil, err
		}
	}
	names, err := value.Items(given)
	definitions, _ = given.(*value.Dict)
	for i := 0; err == nil && i < len(names); i++ {
		name := value.Str(names[i])
		_, err = m.store(c, name, mineCallOf(name, definitions.Get(name)))
	}
	return true, err
}

// forget makes the caller's chosen entries unknown, so that the next reader runs their mine_functions.
func (m *mine) forget(c *call, isChosen func(name string) bool) error {
	kept, err := c.keptEntries()
	if err != nil {
		return err
	}
	err = c.keep(nil, slices.DeleteFunc(kept.Names(), func(name string) bool { return !isChosen(name) }))
	m.each(c, func(name string, entry *mineEntry) {
		if isChosen(name) {
			entry.known, entry.present = false, false
		}
	})
	return err
}

// drop deletes the caller's chosen entries. Those of its mine_functions stay away until the next update.
func (m *mine) drop(c *call, definitions *value.Dict, isChosen func(name string) bool) error {
	deleted := &value.Dict{}
	for _, name := range definitions.Names() {
		if isChosen(name) {
			deleted.Set(name, (&mineEntry{}).kept())
		}
	}
	if err := c.keep(deleted, nil); err != nil {
		return err
	}
	m.each(c, func(name string, entry *mineEntry) { entry.known = entry.known && !deleted.Has(name) })
	return m.forget(c, func(name string) bool { return isChosen(name) && !deleted.Has(name) })
}

func (m *mine) delete(c *call) (value.Value, error) {
	var unwanted string
	definitions, err := c.mineFunctions()
	if err = cmp.Or(c.bind("fun", &unwanted), err); err != nil {
		return nil, err
	}
	return true, m.drop(c, definitions, func(name string) bool { return name == unwanted })
}

func (m *mine) flush(c *call) (value.Value, error) {
	definitions, err := c.mineFunctions()
	if err = cmp.Or(c.bind(""), err); err != nil {
		return nil, err
	}
	return true, m.drop(c, definitions, func(string) bool { return true })
}

func validMineFunctions(c *call) (value.Value, error) {
	definitions, err := c.mineFunctions()
	if err = cmp.Or(c.bind(""), err); err != nil || definitions.Len() == 0 {
		return nil, err
	}
	valid := &value.Dict{}
	for name, definition := range definitions.All() {
		function := mineCallOf(value.Str(name), definition)
		if err := c.minion.Knows(function.Function); err != nil {
			c.minion.Warn(err.Error())
			continue
		}
		if function.Function != name {
			arguments := value.NewList(function.Args...)
			for key, v := range function.Keywords.All() {
				arguments.Append(value.DictOf(key, v))
			}
			definition = value.DictOf(function.Function, arguments)
		}
		valid.Set(name, definition)
	}
	return valid, nil
}
