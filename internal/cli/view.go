package cli

import (
	"context"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/engine/live"
	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/ui"
)

// mayShowView reports whether one of Slipway's own commands was typed at a terminal.
func (a *app) mayShowView() bool { return a.IsLive() && (a.tool == "" || a.resumed != nil) }

func (a *app) newView() *ui.View {
	view := ui.NewView(a.Console)
	a.atExit = append(a.atExit, view.Close)
	a.shownView.Store(view)
	return view
}

// showOutput puts what a command is printing below the progress.
func (a *app) showOutput(output live.Output) {
	if view := a.shownView.Load(); view != nil {
		view.Output(output.Host, output.Lines)
	}
}

// ansibleOutput returns the live view where that may be shown, and otherwise the callback called name.
func (a *app) ansibleOutput(settings *config.Config, purpose output.Purpose, name string, others []string) (event.Sink, error) {
	if !a.mayShowView() || output.IsChosen(settings, purpose) {
		return output.New(a.Console, settings, name, others)
	}
	view := a.newView()
	if purpose != output.ForAdHoc {
		view.HideOK, view.HideSkipped = !settings.Bool("DISPLAY_OK_HOSTS"), !settings.Bool("DISPLAY_SKIPPED_HOSTS")
	}
	return output.ToView(view, purpose, a.Console, settings, others), nil
}

// onlyChangesAndFailures hides what a blueprint does to find things out.
func onlyChangesAndFailures(r *ui.Result) {
	if r.Status == ui.OK || r.Status == ui.Ignored || r.Status == ui.Unjudged {
		r.Outcome = ui.Outcome{Status: ui.OK}
	}
}

// askForConnection keeps progress out of the way of a question about a host key or a passphrase.
func (a *app) askForConnection(ctx context.Context, question string, secret bool) (string, error) {
	defer a.Pause()()
	return transport.AskOnTerminal(ctx, question, secret)
}
