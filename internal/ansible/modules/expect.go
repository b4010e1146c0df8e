package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/terminal"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func expectModule() *module.Module {
	return define(module.Spec{
		Name: "expect", Summary: "Run a program on a terminal, and answer its prompts.", RawOutput: true,
		Options: []module.Option{
			{Name: "command", Required: true, Doc: "The program and its arguments; no shell is involved."},
			{Name: "responses", Type: module.Dict, Required: true, Doc: "For each regular expression, the reply, or a list of replies for its successive matches."},
			{Name: "chdir", Type: module.Path, Doc: "The folder to run in."},
			{Name: "creates", Type: module.Path, Doc: "Do not run if this path exists."},
			{Name: "removes", Type: module.Path, Doc: "Run only if this path exists."},
			{Name: "timeout", Type: module.Raw, Default: 30, Doc: "Seconds to wait for each prompt and for the end; `null` for no limit."},
			{Name: "echo", Type: module.Bool, Default: false, Doc: "Let the replies show in the output."},
		},
	}, runExpect)
}

func runExpect(t *task) (*value.Dict, error) {
	argv, err := shellwords.Split(t.Str("command"))
	if len(argv) == 0 {
		return nil, withKeys(cmp.Or(err, errors.New("no command given")), "rc", 256)
	}
	dialogue := terminal.Dialogue{Echo: t.Bool("echo")}
	if t.Has("timeout") {
		seconds, err := (&module.Option{Name: "timeout", Type: module.Int}).Convert(t.Args.Get("timeout"))
		if err != nil {
			return nil, err
		}
		t.Args.Set("timeout", seconds)
		dialogue.Timeout = max(t.seconds("timeout"), time.Millisecond)
	}
	if dialogue.Answer, err = answers(t.Args.GetDict("responses")); err != nil {
		return nil, err
	}
	if err := t.enter(t.Str("chdir")); err != nil {
		return nil, err
	}
	if path, reason := t.alreadyDone(); reason != "" {
		return value.DictOf("cmd", t.Str("command"), "stdout", "skipped, since "+path+" "+reason, "changed", false, "rc", 0), nil
	}
	start := time.Now()
	ran, err := change.Produce(t.ctx, change.Command(argv...), func() (process.Result, error) {
		return dialogue.Run(t.ctx, t.env, argv)
	})
	result := value.DictOf("cmd", t.Str("command"), "stdout", strings.TrimRight(ran.Stdout, "\r\n"), "rc", ran.Code, "changed", true)
	switch addTiming(result, start); {
	case errors.Is(err, terminal.ErrTimeout):
		return result, withKeys(err, "rc", nil)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("The command was not found or was not executable: %s.", argv[0])
	case err != nil:
		return nil, err
	}
	return result, exitError(ran.Code)
}

// answers replies to whichever prompt comes first in the output.
func answers(responses *value.Dict) (func(string) (string, int, error), error) {
	var prompts []*pyre.Regexp
	for _, pattern := range responses.Names() {
		re, err := pyre.Compile(pattern, pyre.Bytes|pyre.DotAll)
		if err != nil {
			return nil, fmt.Errorf("Invalid regular expression in responses: %w", err)
		}
		prompts = append(prompts, re)
	}
	keys, asked := responses.Keys(), make([]int, len(prompts))
	return func(pending string) (string, int, error) {
		chosen, start, end := -1, len(pending), 0
		for i, re := range prompts {
			if match, err := re.Search(pending); err != nil {
				return "", 0, err
			} else if match != nil {
				if from, to := match.ByteSpan(0); from < start && to > 0 {
					chosen, start, end = i, from, to
				}
			}
		}
		if chosen < 0 {
			return "", 0, nil
		}
		reply, _, _ := responses.Lookup(keys[chosen])
		if replies, isList := value.AsSlice(reply); isList {
			if asked[chosen] == len(replies) {
				return "", 0, fmt.Errorf("No remaining responses for '%s', output was '%s'", prompts[chosen], pending[:end])
			}
			reply = replies[asked[chosen]]
			asked[chosen]++
		}
		return strings.TrimRight(value.Str(reply), "\n") + "\n", end, nil
	}, nil
}
