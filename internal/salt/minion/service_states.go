package minion

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/value"
)

func serviceStates() map[string]*State {
	state := func(takes string, apply, react func(*task, service) error) *State {
		on := func(run func(*task, service) error) func(*task) error {
			if run == nil {
				return nil
			}
			return func(t *task) error {
				if t.args.Has("enabled") {
					return fmt.Errorf(`Service %s uses non-existent option "enabled".  Perhaps "enable" option was intended?`, t.name)
				}
				if _, err := t.initDelay(); err != nil {
					return err
				}
				if names := t.list("name"); len(names) == 1 { // formulas give a list of one
					t.name = value.Str(names[0])
				}
				return run(t, t.service(t.name, t.arguments))
			}
		}
		return &State{
			Takes: takes, Refuses: "force runtime unmask_runtime timeout", Lenient: true,
			Traits: trait.Repeatable, apply: on(apply), react: on(react),
		}
	}
	const takes = "enable enabled sig init_delay no_block reload full_restart"
	return map[string]*State{
		"service.running":  state(takes+" unmask", func(t *task, s service) error { return t.wantService(s, true) }, restartService),
		"service.dead":     state(takes, func(t *task, s service) error { return t.wantService(s, false) }, stopService),
		"service.enabled":  state("", func(t *task, s service) error { return t.wantAtBoot(s, true, "in the desired state") }, nil),
		"service.disabled": state("", func(t *task, s service) error { return t.wantAtBoot(s, false, "in the desired state") }, nil),
		"service.masked":   state("", func(t *task, s service) error { return t.wantMasked(s, true) }, nil),
		"service.unmasked": state("", func(t *task, s service) error { return t.wantMasked(s, false) }, nil),
	}
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (t *task) wantService(s service, running bool) error {
	switch exists, err := s.Exists(t.ctx, s.name); {
	case err != nil:
		return err
	case !exists && t.test:
		return t.pending("Service %s not present; if created in this state run, it would have been %s", s.name, pick(running, "started", "stopped"))
	case !exists:
		t.result, t.comment = !running, "The named service "+s.name+" is not available"
		return nil
	}
	if t.flag("unmask") {
		if err := s.setMasked(false); err != nil {
			return err
		}
	}
	enable, setsBoot := t.args.Get("enable").(bool)
	if text, ok := t.args.Get("enable").(string); ok {
		enable, setsBoot = strings.EqualFold(text, "true") || facts.Number(text) > 0, true
	}
	now, err := s.isRunning(t.text("sig"))
	if err != nil {
		return err
	}
	if now == running {
		if setsBoot {
			enabled, err := s.isEnabled()
			if err != nil {
				return err
			}
			if enabled != enable {
				return t.wantAtBoot(s, enable, "in the desired state")
			}
		}
		return t.done("The service %s is already %s", s.name, pick(running, "running", "dead"))
	}
	predict := t.would("Service %s is set to %s", s.name, pick(running, "start", "be killed"))
	return t.change(change.Program("service", s.name, pick(running, "start", "stop")), predict, func() error {
		if err := t.controlService(s, pick(running, services.Start, services.Stop)); err != nil {
			return err
		}
		if now, err = s.isRunning(t.text("sig")); err != nil {
			return err
		}
		if t.comment = fmt.Sprintf("Service %s failed to %s", s.name, pick(running, "start", "die")); now == running {
			t.changes.Set(s.name, now)
			t.comment = fmt.Sprintf(pick(running, "Started service %s", "Service %s was killed"), s.name)
		}
		if setsBoot {
			err = t.wantAtBoot(s, enable, pick(now, "running", "dead"))
		}
		if t.result = now == running; running && t.flag("init_delay") {
			t.comment += "\nDelayed return for " + t.text("init_delay") + " seconds"
		}
		return err
	})
}

func (t *task) controlService(s service, action services.Action) error {
	delay, err := t.initDelay()
	if err != nil {
		return err
	}
	if err := s.control(action); err != nil {
		return err
	}
	select {
	case <-time.After(delay):
	case <-t.ctx.Done():
	}
	return nil
}

func (t *task) initDelay() (time.Duration, error) {
	if !t.flag("init_delay") {
		return 0, nil
	}
	seconds, err := value.ToFloat(t.args.Get("init_delay"))
	if err != nil {
		return 0, fmt.Errorf("'init_delay' must be a number of seconds, not %s", value.Repr(t.args.Get("init_delay")))
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func (t *task) wantAtBoot(s service, enable bool, status string) error {
	switch exists, err := s.Exists(t.ctx, s.name); {
	case err != nil:
		return err
	case !exists && enable && t.test:
		return t.pending("Service %s not present; if created in this state run, it would have been enabled", s.name)
	case !exists:
		t.result, t.comment = !enable, "The named service "+s.name+" is not available"
		return nil
	}
	word := pick(enable, "enabled", "disabled")
	switch enabled, err := s.isEnabled(); {
	case err != nil:
		return err
	case enabled == enable:
		return t.done("Service %s is already %s, and is %s", s.name, word, status)
	}
	if err := s.setEnabled(enable); err != nil {
		return fmt.Errorf("Failed when setting service %s to %sstart at boot. Additional information follows:\n\n%w", s.name, pick(enable, "", "not "), err)
	}
	if t.test {
		return t.pending("Service %s set to be %s", s.name, word)
	}
	enabled, err := s.isEnabled()
	if enabled == enable {
		t.changes.Set(s.name, true)
	}
	if err != nil {
		return err
	}
	return t.done("Service %s has been %s, and is %s", s.name, word, status)
}

func (t *task) wantMasked(s service, mask bool) error {
	word := pick(mask, "masked", "unmasked")
	switch masked, err := s.isMasked(); {
	case err != nil:
		return err
	case masked == mask:
		return t.done("Service %s %s already %s", s.name, pick(mask, "is", "was"), word)
	}
	if err := s.setMasked(mask); err != nil {
		return err
	}
	t.changes.Set("masked", value.DictOf("old", !mask, "new", mask))
	return t.changed("Service %s would be %s", "Service %s was %s", s.name, word)
}

func restartService(t *task, s service) error {
	switch running, err := s.isRunning(t.text("sig")); {
	case err != nil:
		return err
	case !running:
		return t.reactWith(s, services.Start, "started")
	case t.flag("reload"):
		return t.reactWith(s, services.Reload, "reloaded")
	}
	return t.reactWith(s, services.Restart, "restarted")
}

func stopService(t *task, s service) error {
	running, err := s.isRunning(t.text("sig"))
	if err != nil {
		return err
	}
	if !running {
		return t.done("Service is already stopped")
	}
	return t.reactWith(s, services.Stop, "stopped")
}

func (t *task) reactWith(s service, action services.Action, word string) error {
	// The delay is part of the change, so a test does not wait.
	err := change.Apply(t.ctx, change.Program("service", s.name, string(action)), func() error {
		return t.controlService(s, action)
	})
	if err != nil {
		return err
	}
	if !t.test {
		t.changes.Set(s.name, true)
	}
	return t.changed("Service is set to be %s", "Service %s", word)
}
