package remote

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote/agentbin"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file has what the start script is told when it finds no agent: to copy one from another user, or to receive one.

// shortage is the start script's report that the agent is missing.
type shortage struct {
	uname          string
	hasGzip, hasXz bool
}

func readShortage(report string) shortage {
	uname, tools, _ := strings.Cut(report, ",")
	gzip, xz, _ := strings.Cut(tools, ",")
	return shortage{uname, gzip != "", xz != ""}
}

// installLine takes the first folder that can run a program, has fill write the file ${sw_t} there, and renames that
// into place. The mark keeps apart the temporary files of hosts that share a file system.
func installLine(mark, name, fill string) string {
	return strings.NewReplacer("MARK", mark, "NAME", name, "FILL", fill, "NOFOLDER", fmt.Sprint(exitNoFolder)).Replace(oneLine(`
		sw_put() {
			sw_t="${1}/part-MARK";
			(umask 077; mkdir -p "${1}" && sw_mine "${1}" && chmod 700 "${1}") 2>/dev/null || return;
			(umask 077; echo '#!/bin/sh' >"${sw_t}" && chmod 700 "${sw_t}" && "${sw_t}") 2>/dev/null ||
				{ rm -f "${sw_t}"; rmdir "${1}" 2>/dev/null; return; };
			trap 'rm -f "${sw_t}"' EXIT; trap 'exit 1' HUP INT TERM PIPE;
			FILL && mv -f "${sw_t}" "${1}/NAME" || exit 1;
			trap - EXIT HUP INT TERM PIPE;
			find "${1}" -type f -mtime +30 '(' -name 'agent-*' -o -name 'part-*' ')' -exec rm -f {} + 2>/dev/null;
			sw_run "${1}/NAME"; exit 1;
		};
		sw_each sw_put; exit NOFOLDER`))
}

// offerAgent tells the script to receive the agent, and returns the bytes that it will ask for.
func (h *host) offerAgent(s *session, lack shortage) (io.Reader, error) {
	binary, err := h.programs.forHost(lack.uname)
	if err != nil {
		return nil, err
	}
	if binary.Core != nil && !h.needsWhole() {
		binary = *binary.Core
	}
	name, err := fileName(binary)
	if err != nil {
		return nil, err
	}
	load, err := smallestFor(lack, binary)
	if err != nil {
		return nil, fmt.Errorf("cannot read the agent for %s: %w", lack.uname, err)
	}
	read := fmt.Sprintf(`if head -c 1 /dev/null 2>/dev/null; then head -c %[1]d; else dd bs=1 count=%[1]d 2>/dev/null; fi`, load.sent)
	fill := fmt.Sprintf(`echo %s %s; %s %s >"${sw_t}" && [ $(wc -c <"${sw_t}") -eq %d ]`, s.mark, wordSend, read, load.unpack, load.size)
	s.sendLine(installLine(s.mark, name, fill))
	return load.data, nil
}

// upload is an agent as it travels.
type upload struct {
	data io.Reader
	// unpack continues a pipeline, and makes size bytes of those that are sent.
	unpack     string
	sent, size int
}

func smallestFor(lack shortage, binary agentbin.Binary) (upload, error) {
	packed := func(data, unpack string) upload {
		// Hiding WriteTo keeps io.Copy from making a copy of the whole string for each host.
		return upload{struct{ io.Reader }{strings.NewReader(data)}, unpack, len(data), binary.UnzippedSize()}
	}
	switch {
	case lack.hasXz && binary.Xz != "":
		return packed(binary.Xz, "| xz -dc"), nil
	case lack.hasGzip && binary.Gzipped != "":
		return packed(binary.Gzipped, "| gzip -dc"), nil
	}
	content, err := binary.Content()
	return upload{bytes.NewReader(content), "", len(content), len(content)}, err
}

// offerLoan tells the script to copy the agent from another user's, and reports whether it has. The loan ends with ctx.
// The lender is not trusted: the script checks its own copy against the digest. If it cannot, it reports the shortage again.
func (h *host) offerLoan(ctx context.Context, s *session) bool {
	lender := h.findLender(ctx, s.become.Become)
	if lender == nil {
		return false
	}
	digest, isKnown := h.programs.digestOf(lender.program)
	if !isKnown {
		return false
	}
	paths, sink := io.Pipe()
	defer paths.Close()
	go func() {
		_, err := lender.Call(ctx, &wire.Request{Op: wire.OpLend, Sink: sink})
		sink.CloseWithError(err)
	}()
	line, err := bufio.NewReader(paths).ReadSlice('\n')
	loan := strings.TrimSpace(string(line))
	if err != nil || !path.IsAbs(loan) {
		return false
	}
	loan = shellwords.Quote(loan)
	fill := fmt.Sprintf(`cat %s >"${sw_t}" && [ "$(sha256sum <"${sw_t}")" = "%s  -" ]`, loan, digest)
	s.sendLine(fmt.Sprintf(`if [ -r %s ] && command -v sha256sum >/dev/null; then %s; else sw_ask; fi`,
		loan, installLine(s.mark, lender.program, fill)))
	return true
}

// findLender returns an agent that stays for the run, or nil. A guest leaves too soon to lend to the next
// user, so the user who logs in gets the agent before a guest does.
func (h *host) findLender(ctx context.Context, borrower Become) *runningAgent {
	for _, agent := range h.agents.Values() {
		if !agent.isGuest {
			return agent
		}
	}
	if !borrower.isGuest() || h.isGuest(Become{}) || h.target.Local {
		return nil
	}
	agent, _ := h.agents.Get(ctx, Become{}, func() (*runningAgent, error) { return h.startAgent(Become{}) }) // the borrower can do without
	return agent
}

func (s *session) sendLine(line string) {
	go io.WriteString(s.process.Stdin, s.mark+" "+line+"\n") //nolint:errcheck // a dead shell shows on stdout
}
