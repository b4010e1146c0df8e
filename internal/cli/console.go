package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/console"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/ui"
)

func newConsoleCommand(a *app) *cobra.Command {
	var f execFlags
	command := &cobra.Command{
		Use:     "console [PATTERN]",
		Short:   "Run modules and commands on some hosts, a line at a time",
		Example: "  slipway console -i hosts.ini workers",
		Args:    checked(cobra.MaximumNArgs(1)),
	}
	flags := command.Flags()
	f.register(flags)
	flags.Int("task-timeout", 0, "fail a line after this many seconds")
	flags.String("playbook-dir", "", "the folder that holds roles, group_vars and files")
	bind(flags, "task-timeout", "TASK_TIMEOUT")
	bind(flags, "playbook-dir", "PLAYBOOK_DIR")
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		first, err := a.newRunner(ctx, settings, &f.runFlags)
		if err != nil {
			return err
		}
		c := consoleSession{app: a, flags: &f, first: first, State: console.State{Settings: settings, Pattern: append(args, "all")[0], Check: f.check}}
		return c.run(ctx)
	})
}

// consoleSession keeps the facts and the connections from one line to the next.
type consoleSession struct {
	*app
	console.State
	flags *execFlags
	first *run.Runner
}

func (c *consoleSession) run(ctx context.Context) error {
	c.Say("Type help to list the commands.")
	lines := c.Lines()
	for {
		hosts, err := c.first.Select([]string{c.Pattern})
		if err != nil {
			return err
		}
		line, err := lines.Read(ctx, c.Prompt(os.Getenv("USER"), len(hosts)))
		if line = strings.TrimSpace(line); errors.Is(err, io.EOF) || line == "exit" {
			return nil
		} else if err != nil {
			return err
		}
		err = c.obey(ctx, line, hosts)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failure, isExit := errors.AsType[exit](err); err != nil && (!isExit || failure.err != nil) {
			c.PrintError(ui.Red, c.describe(err))
		}
	}
}

func (c *consoleSession) obey(ctx context.Context, line string, hosts []string) error {
	command, argument := console.Split(line)
	if isSetting, err := c.Set(command, argument); isSetting {
		return err
	}
	switch {
	case line == "" || line[0] == '#':
	case command == "help" || command == "?":
		c.Say(console.Help)
	case command == "cd":
		return c.choose(argument)
	case command == "list" && argument == "groups":
		c.first.Vars.WithInventory(false, func(inv *inventory.Inventory) { c.Say(strings.Join(groupNames(inv), "\n")) })
	case command == "list":
		c.Say(strings.Join(hosts, "\n"))
	default:
		return c.runTask(ctx, line)
	}
	return nil
}

func groupNames(inv *inventory.Inventory) (names []string) {
	for _, group := range inv.Groups {
		names = append(names, group.Name)
	}
	slices.Sort(names)
	return names
}

func (c *consoleSession) choose(pattern string) error {
	if slices.Contains([]string{"", "/", "*"}, pattern) {
		pattern = "all"
	}
	hosts, err := c.first.Select([]string{pattern})
	if err == nil && len(hosts) == 0 {
		return errors.New("no host matched")
	}
	if err == nil {
		c.Pattern = pattern
	}
	return err
}

func (c *consoleSession) runTask(ctx context.Context, line string) error {
	name, arguments := console.Task(line, func(name string) bool {
		_, err := c.first.Loader.Resolve(name, nil)
		return err == nil
	})
	if err := errors.Join(c.Settings.Override("DEFAULT_MODULE_NAME", name), c.Settings.Override("DEFAULT_MODULE_ARGS", arguments)); err != nil {
		return err
	}
	// A new runner, so that a host that has failed one line takes part in the next.
	r := &run.Runner{Project: c.first.Project, Options: run.Options{Check: c.Check, Slice: c.flags.slice}, Terminal: c.Console}
	r.CheckMode = c.Check
	r.DescribeOptions()
	books, err := adHocBooks(r, c.flags, c.Pattern)
	if err != nil {
		return err
	}
	defer func() { c.flags.flushCache = false }()
	return c.withCallbacks(ctx, r.Project, adHocCallbacks(c.Settings, c.flags), func(ctx context.Context, events event.Sink) error {
		return c.runBooks(ctx, r, &c.flags.runFlags, events, books)
	})
}
