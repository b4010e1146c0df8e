package run

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/record"
)

// host is one host's place in the play.
type host struct {
	name string
	// failing hosts skip everything but rescue and always sections.
	failing bool
	// relapses counts the times that a failing host was failed again. Each costs it one such
	// section of the innermost block.
	relapses int
	// gone hosts do nothing more: they are unreachable, or were told to end.
	gone, unreachable bool
	// removed hosts are out of ansible_play_hosts.
	removed bool
	// struck hosts count towards max_fail_percentage, and stay out of later plays even if they are rescued.
	struck bool
	// forgiven hosts count as sound once the play is over.
	forgiven bool
	// rescuers counts the blocks around the host whose rescue would catch a failure, and cleanups
	// the sections that it would still run after one.
	rescuers, cleanups int
	// endingRole is set from end_role until the host leaves that role.
	endingRole *playbook.Role
	// By Role.Key: whether a task of the role has run, and whether the role is finished.
	roleRan, roleDone map[string]bool

	notifications []string
	due           map[*playbook.Task]bool
	inHandlers    bool

	// place is the record's name for the task that the host is at.
	place record.Place
	// troubled hosts have failed and are not yet rescued. doomed ones never will be.
	troubled, doomed bool
	setbacks         []setback
	// changedSinceResume is set once a resumed run has notified a handler, which the record then cannot answer for.
	changedSinceResume bool
}

func (h *host) isActive() bool { return !h.failing && !h.gone && h.endingRole == nil }

func hostsWhere(hosts []*host, keep func(*host) bool) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !keep(h) })
}

// fail marks a host as failing, and reports whether a rescue section will catch it.
func (h *host) fail() (rescued bool) {
	if h.failing {
		h.relapses++
	}
	h.failing, h.forgiven = true, false
	h.troubled, h.doomed = true, h.doomed || h.rescuers == 0
	h.removed = h.removed || h.rescuers == 0
	h.struck = h.struck || h.rescuers+h.cleanups == 0
	return h.rescuers > 0
}

// mayRecover reports whether a failing host enters the rescue or always section that it has reached.
func (h *host) mayRecover() bool {
	if h.relapses == 0 {
		return true
	}
	h.relapses--
	return false
}
