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
	// files maps what uname prints to the agent's file name, in pairs.
	files [][2]string
	// replace skips the agent that is in place.
	replace bool
}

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
	for _, pair := range s.files {
		fmt.Fprintf(&out, `"%s") sw_a=%s;; `, pair[0], pair[1])
	}
	out.WriteString(`*) sw_a=none;; esac; `)
	out.WriteString(`sw_mine() { [ -O "${1}" ] && [ ! -h "${1}" ]; }; sw_try() { sw_mine "${1}" && sw_run "${1}/${sw_a}"; }; `)
	fmt.Fprintf(&out, `sw_each() { %s }; `, s.folders())
	if !s.replace {
		out.WriteString("sw_each sw_try; ")
	}
	fmt.Fprintf(&out, `echo %s %s "${sw_m},$(command -v gzip)"; `, s.mark, wordMissing)
	fmt.Fprintf(&out, `while read -r sw_k sw_s; do [ "${sw_k}" = %s ] && eval "${sw_s}"; done`, s.mark)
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

// installLine is what the start script reads when the agent is missing. It takes the first folder
// that can run a program, receives sent bytes there, and renames the agent into place once it is whole.
// The mark keeps apart the temporary files of hosts that share a file system.
func installLine(mark string, sent, size int, gzipped bool) string {
	unpack := ""
	if gzipped {
		unpack = "| gzip -dc"
	}
	return strings.NewReplacer("MARK", mark, "SEND", wordSend, "SENT", fmt.Sprint(sent), "SIZE", fmt.Sprint(size),
		"UNPACK", unpack, "NOFOLDER", fmt.Sprint(exitNoFolder)).Replace(oneLine(`MARK
		sw_read() { if head -c 1 /dev/null 2>/dev/null; then head -c SENT; else dd bs=1 count=SENT 2>/dev/null; fi; };
		sw_put() {
			sw_t="${1}/part-MARK";
			(umask 077; mkdir -p "${1}" && sw_mine "${1}" && chmod 700 "${1}") 2>/dev/null || return;
			(umask 077; echo '#!/bin/sh' >"${sw_t}" && chmod 700 "${sw_t}" && "${sw_t}") 2>/dev/null ||
				{ rm -f "${sw_t}"; rmdir "${1}" 2>/dev/null; return; };
			trap 'rm -f "${sw_t}"' EXIT; trap 'exit 1' HUP INT TERM PIPE;
			echo MARK SEND;
			sw_read UNPACK >"${sw_t}" && [ $(wc -c <"${sw_t}") -eq SIZE ] && mv -f "${sw_t}" "${1}/${sw_a}" || exit 1;
			trap - EXIT HUP INT TERM PIPE;
			find "${1}" -type f -mtime +30 '(' -name 'agent-*' -o -name 'part-*' ')' -exec rm -f {} + 2>/dev/null;
			sw_run "${1}/${sw_a}"; exit 1;
		};
		sw_each sw_put; exit NOFOLDER`)) + "\n"
}
