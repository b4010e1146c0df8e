package remote

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// The scripts here pass through login shells of any family, and through "sudo -i", which expands
// a bare $name itself. So each is one line without backslashes, and every variable has braces.

// rawTerminal makes a terminal carry bytes unchanged.
const rawTerminal = "stty raw -echo -iexten 2>/dev/null; "

// exitNoFolder is the install script's exit code when no folder will hold and run a program.
const exitNoFolder = 97

// startScript finds an agent that is already in place, and runs it.
type startScript struct {
	mark     string
	tempDir  string
	terminal bool
	// sparesHome passes over a tempDir in the home, since a service's user may need its home to stay empty.
	sparesHome bool
	// self is a program to try before any other. Empty means none.
	self string
	// files are the names that an agent may have on each platform.
	files []agentNames
	// replace skips the agent that is in place.
	replace bool
}

// agentNames are the files of the agents for hosts whose uname prints that. core is whole where there is none, or it will not do.
type agentNames struct{ uname, whole, core string }

func oneLine(script string) string { return strings.Join(strings.Fields(script), " ") }

func (s startScript) String() string {
	var out strings.Builder
	quiet := ""
	if s.terminal {
		out.WriteString(rawTerminal)
		quiet = " 2>/dev/null" // stderr would land in the protocol
	}
	fmt.Fprintf(&out, `sw_run() { [ -x "${1}" ] && echo %s %s "${1}" && exec "${1}" agent%s; }; `, s.mark, wordStarting, quiet)
	if s.self != "" && !s.replace {
		fmt.Fprintf(&out, "sw_run %s; ", shellwords.Quote(s.self))
	}
	out.WriteString(`read -r sw_m 2>/dev/null </proc/sys/kernel/arch && sw_m="Linux ${sw_m}" || sw_m=$(uname -sm); `)
	out.WriteString(`case "${sw_m}" in `)
	for _, names := range s.files {
		fmt.Fprintf(&out, `"%s") sw_a=%s; sw_c=%s;; `, names.uname, names.whole, names.core)
	}
	out.WriteString(`*) sw_a=none; sw_c=none;; esac; `)
	out.WriteString(`sw_mine() { [ -O "${1}" ] && [ ! -h "${1}" ]; }; `)
	out.WriteString(`sw_try() { sw_mine "${1}" && { sw_run "${1}/${sw_a}"; sw_run "${1}/${sw_c}"; }; }; `)
	fmt.Fprintf(&out, `sw_each() { %s }; `, s.folders())
	if !s.replace {
		out.WriteString("sw_each sw_try; ")
	}
	// BusyBox has an xz that knows neither --version nor the filter that the agent is packed with.
	fmt.Fprintf(&out, `sw_ask() { echo %s %s "${sw_m},$(command -v gzip),$(xz --version >/dev/null 2>&1 && echo xz)"; }; `,
		s.mark, wordMissing)
	fmt.Fprintf(&out, `sw_ask; while read -r sw_k sw_s; do [ "${sw_k}" = %s ] && eval "${sw_s}"; done`, s.mark)
	return out.String()
}

// folders calls the function ${1} on each place for the agent, best first. The home comes last, since tasks
// work with what it holds. It must be the user's own: sudo and su can be told to keep the caller's.
func (s startScript) folders() string {
	const inHome = `[ -O "${HOME}" ] && ${1} "${HOME}"%s; `
	var first string
	if rest, isInHome := cutHome(s.tempDir); isInHome && !s.sparesHome {
		first = fmt.Sprintf(inHome, shellwords.Quote(rest+"/slipway"))
	} else if !isInHome && s.tempDir != "" {
		first = fmt.Sprintf(`${1} %s"/slipway-${sw_u}"; `, shellwords.Quote(s.tempDir))
	}
	const shared = `for sw_d in "${TMPDIR:-/var/tmp}" /tmp "${XDG_RUNTIME_DIR:-/run}" /dev/shm; do ${1} "${sw_d}/slipway-${sw_u}"; done; `
	return `sw_u=$(id -u); ` + first + shared + fmt.Sprintf(inHome, "/.slipway")
}

// foldersFor is a script that calls the function of that name on each place for the agent.
func (s startScript) foldersFor(function string) string {
	return "sw_each() { " + s.folders() + " }; sw_each " + function + "; "
}

func cutHome(path string) (rest string, found bool) {
	for _, home := range []string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(path, home); ok && (rest == "" || rest[0] == '/') {
			return rest, true
		}
	}
	return "", false
}
