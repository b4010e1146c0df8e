package remote

import (
	"context"
	"path"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/relay"
)

// placement is an agent's file, and the user who owns it.
type placement struct {
	become Become
	file   string
}

// notePlaced remembers an agent's file if it is to be removed in the end.
func (h *host) notePlaced(b Become, file string) {
	if h.target.Connection == "" && !h.target.IsImageBuild {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.placed[placement{b, file}] = true
}

// removeAgents leaves nothing of ours in a container or a chroot, which may be about to become an image.
// A folder that still holds a locker stays.
func (h *host) removeAgents() {
	ctx, cancel := context.WithTimeout(context.Background(), h.startPatience())
	defer cancel()
	h.mu.Lock()
	placed := h.placed
	h.placed = map[placement]bool{}
	h.mu.Unlock()
	for p := range placed {
		b, file := p.become, p.file
		script := `rmdir "${TMPDIR:-/var/tmp}/slipway-$(id -u)"`
		if path.Base(file) != relay.ProgramFile { // a relay removes its own
			script = "rm -f " + shellwords.Quote(file) + "; rmdir " + shellwords.Quote(path.Dir(file)) + "; " + script
		}
		_, _ = h.runAnyhow(ctx, b, script) // the host may have gone
	}
}
