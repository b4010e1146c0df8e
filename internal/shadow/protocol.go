// Package shadow runs requests in a throw-away copy of their host, and says what they would have changed.
//
// Three kinds of process take part. The agent stays on the real host, as root. It starts a keeper, which is the first
// process of new mount, PID, IPC and UTS namespaces, and which lays overlayfs over each file system. The keeper starts
// a worker for each user, which is an agent like any other. A seccomp filter holds up each system call that could reach
// past the shadow until the agent has judged it. So the agent keeps the network and the daemons out of reach, and also
// learns which task needed them. All of it ends when the agent does.
package shadow

// The operations on a shadow. They need an agent that works as root.
const (
	// OpOpen makes the shadow, of at most "size" bytes unless that is 0. With "reads", it notes what is read on the host.
	OpOpen = "shadow.open"
	// OpReport gives a Report, as JSON under "report".
	OpReport = "shadow.report"
	// OpCompare takes a Report's "reads" as JSON, and gives the names of those that have "changed". It needs no shadow.
	OpCompare = "shadow.compare"
	// OpShell runs a "command" line in the shadow, and gives its "code", "stdout" and "stderr".
	OpShell = "shadow.shell"
	// OpReboot notes that the host would reboot.
	OpReboot = "shadow.reboot"
)

// The keys of a result's wire.Notes.
const (
	// NoteLacked lists what the request needed that the shadow lacks. Each completes "it ...".
	NoteLacked = "lacked"
	// NotePending is set once the shadow stands for something that has not really happened, such as a service's start.
	NotePending = "pending"
	// NoteChanged lists the paths that the request has changed.
	NoteChanged = "changed"
)

// Kind is what an Effect is on.
type Kind string

// The kinds of effect.
const (
	KindPackage Kind = "package"
	KindGroup   Kind = "group"
	KindUser    Kind = "user"
	KindFile    Kind = "file"
	KindModule  Kind = "module"
	KindSysctl  Kind = "sysctl"
	KindMount   Kind = "mount"
	KindService Kind = "service"
	KindAPI     Kind = "api"
	KindReboot  Kind = "reboot"
)

// Kinds lists them in the order in which they are shown.
func Kinds() []Kind {
	return []Kind{KindPackage, KindGroup, KindUser, KindFile, KindModule, KindSysctl, KindMount, KindService, KindAPI, KindReboot}
}

// The actions that most kinds have. A service's are start, stop, restart and reload.
const (
	Add    = "add"
	Change = "change"
	Remove = "remove"
)

// Effect is one difference between the host and its shadow.
type Effect struct {
	Kind   Kind   `json:"kind"`
	Name   string `json:"name"`
	Action string `json:"action"`
	// Detail says more, such as a version or a mode.
	Detail string `json:"detail,omitempty"`
	// Tasks are the numbers of those that had a part in it.
	Tasks []int `json:"tasks,omitempty"`
	// Old and New are a file's contents, if they differ and HasText is set.
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	HasText bool   `json:"has_text,omitempty"`
	// IsPrivate marks a file that not everyone on the host may read.
	IsPrivate bool `json:"private,omitempty"`
	// IsPackaged marks a file that only came or went with a package.
	IsPackaged bool `json:"packaged,omitempty"`
}

// Report is all that has happened in a shadow.
type Report struct {
	Effects []Effect `json:"effects"`
	// Incidental are the paths of the caches, logs and the like that have changed.
	Incidental []string `json:"incidental"`
	// Reads has a fingerprint of each thing that was read on the host, if OpOpen asked for that.
	Reads map[string]string `json:"reads,omitempty"`
}
