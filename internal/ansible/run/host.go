package run

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/record"
)

// host is one host's place in the play. Only the methods in this file change its standing.
type host struct {
	name string
	standing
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

	// nextSection is the first section of the play that the host has not entered.
	nextSection int
	lostAt      lossPoint

	// place is the record's name for the task that the host is at.
	place record.Place
	// sinceFailure are the places that the host has passed since it began to fail.
	sinceFailure []passedPlace
	// notifiedSinceResume is set once a resumed run has notified a handler, which the record then cannot answer for.
	notifiedSinceResume bool

	foresight foresight
}

func newHost(name string) *host {
	return &host{name: name, roleRan: map[string]bool{}, roleDone: map[string]bool{}, due: map[*playbook.Task]bool{}}
}

// standing is how a host has fared. Ansible keeps these apart, and playbooks can tell.
type standing struct {
	presence presence
	failure  failure
	verdict  verdict
	// isSkipping is set while the host skips everything but rescue and always sections.
	isSkipping bool
	// extraFailures counts the times that a skipping host was failed again. Each costs it one such
	// section of the innermost block.
	extraFailures int
	// hasLeftBlock is set once a skipping host is past the block in which it failed. Further failures then cost it nothing.
	hasLeftBlock bool
	// isUnlisted keeps the host out of ansible_play_hosts.
	isUnlisted bool
}

// presence says whether a host does anything more in the play.
type presence int

const (
	present presence = iota
	// returning is for a host that was unreachable, and goes on once the others have finished.
	returning
	ended
	unreachable
)

// failure says whether a host's failure will stand.
type failure int

const (
	noFailure failure = iota
	awaitsRescue
	pastRescue
)

// verdict says how a host counts, whatever it goes on to do.
type verdict int

const (
	noVerdict verdict = iota
	// countsAsFailed is for max_fail_percentage, and keeps the host out of later plays even if it is rescued.
	countsAsFailed
	// errorsCleared makes the host sound once the play is over.
	errorsCleared
)

func (h *host) isActive() bool { return !h.isSkipping && h.presence == present && h.endingRole == nil }

func hostsWhere(hosts []*host, keep func(*host) bool) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !keep(h) })
}

// fail marks a host as failing, and reports whether a rescue section will catch it.
func (h *host) fail() (rescued bool) {
	if !h.isSkipping {
		h.hasLeftBlock = false
	} else if !h.hasLeftBlock {
		h.extraFailures++
	}
	h.isSkipping = true
	h.failure = max(h.failure, awaitsRescue)
	if h.rescuers == 0 {
		h.failure, h.isUnlisted = pastRescue, true
	}
	if h.rescuers+h.cleanups == 0 {
		h.verdict = countsAsFailed
	} else if h.verdict == errorsCleared {
		h.verdict = noVerdict
	}
	return h.rescuers > 0
}

// failWithOthers is for a host that another's failure stops.
func (h *host) failWithOthers() {
	h.fail()
	h.verdict, h.isUnlisted = countsAsFailed, true
}

// failInclude is for a file or role that is missing. Ansible keeps the host out of later plays even if it is rescued.
func (h *host) failInclude() {
	if !h.isSkipping { // a second item that fails does not cost the host its rescue
		h.fail()
	}
	h.verdict = countsAsFailed
}

// enterSection reports whether a skipping host enters the rescue or always section that it has reached.
func (h *host) enterSection() bool {
	if h.extraFailures > 0 {
		h.extraFailures--
		return false
	}
	h.isSkipping = false
	return true
}

// leaveRescue ends a failure that the rescue section has dealt with.
func (h *host) leaveRescue() {
	if !h.isSkipping && h.failure != pastRescue {
		h.failure, h.sinceFailure = noFailure, nil
	}
}

// leaveCleanup makes a host skip again after the always section that it entered while failing.
func (h *host) leaveCleanup() {
	h.isSkipping = h.verdict != errorsCleared && (h.presence != ended || h.rescuers == 0)
}

func (h *host) leaveBlock() { h.extraFailures, h.hasLeftBlock = 0, h.isSkipping }

func (h *host) loseConnection(rest *remainder) {
	h.lostAt = lossPoint{rest, h.nextSection}
	h.presence, h.isUnlisted = unreachable, true
	if h.verdict == errorsCleared {
		h.verdict = noVerdict
	}
}

// endPlay is end_host.
func (h *host) endPlay() { h.presence, h.isUnlisted, h.isSkipping = ended, true, false }

func (h *host) leaveInventory() { h.presence, h.isUnlisted = max(h.presence, ended), true }

func (h *host) clearErrors() {
	h.verdict, h.failure = errorsCleared, noFailure
	if h.presence == unreachable {
		h.presence = returning
	}
}

func (h *host) comeBack() { h.presence, h.isSkipping = present, false }
