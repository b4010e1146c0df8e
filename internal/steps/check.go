package steps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/templates"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// Checker finds the mistakes in a plan, and runs nothing.
type Checker struct {
	Config *value.Dict
	// Nodes are empty if there is no inventory.
	Nodes []string
	// Salt, if set, checks argv, a salt or salt-call command that the step at pos gives on node.
	Salt   func(argv []string, node string, pos diag.Pos, isCertain bool)
	Report *check.Report
}

// Plan checks every branch of a plan's templates, and the steps that they give.
func (c *Checker) Plan(path string) {
	c.readText(path)
	plan, err := load(path, c.Config, func(doubt *diag.Error) { c.Report.Add(doubtful(doubt)) })
	if err != nil {
		c.Report.Add(unloadable(path, err))
	}
	for i, s := range plan {
		for _, mistake := range s.Mistakes {
			f := check.FromError(check.BadOption, check.Error, mistake)
			if errors.Is(mistake, errNoConfig) {
				f.Rule, f.Severity = check.Unchecked, check.Note
			}
			c.Report.Add(f)
		}
		if s.Mistakes == nil {
			c.judgeNode(s)
			c.judgeUpload(s, plan[:i])
			c.judgeSalt(s)
		}
	}
}

func (c *Checker) readText(path string) {
	plan, err := parseTemplate(path)
	if err != nil {
		return // loading reports it
	}
	dialect := &templates.Dialect{
		Env: newEnv(), Load: func(name, _ string) (*jinja.Template, error) { return findTemplate(path, name) }, HasAllFiles: true,
		IfUndefined: "it prints as nothing", Report: c.Report,
	}
	for _, dir := range templateDirs(path) {
		for _, pattern := range []string{"*", "*/*"} {
			names, _ := fs.Glob(os.DirFS(dir), pattern) // it is well formed
			dialect.Files = append(dialect.Files, names...)
		}
	}
	dialect.Check(plan, []string{"os_env", "config"})
}

func doubtful(doubt *diag.Error) check.Finding {
	f := check.FromError(check.BadOption, check.Warning, doubt)
	f.Severity = check.ErrorIf(check.IsSlip(f.Token, f.Nearest))
	return f
}

func unloadable(path string, err error) check.Finding {
	f := check.FromError(check.Syntax, check.Error, diag.At(diag.Pos{File: path}, err))
	switch {
	case errors.Is(err, errNoVariable): // the run's environment may have it
		f.Rule, f.Severity, f.Message = check.Unchecked, check.Warning, f.Message+" The steps are not checked."
	case errors.Is(err, fs.ErrNotExist):
		f.Rule = check.MissingFile
	case jinja.IsUndefined(err):
		f.Rule = check.UndefinedVariable
	case strings.HasPrefix(f.Message, "No filter named"), strings.HasPrefix(f.Message, "No test named"):
		f.Rule = check.UnknownFilter
	}
	return f
}

func (c *Checker) judgeNode(s *Step) {
	if (s.Node != "" && len(c.Nodes) == 0) || (s.Kind == Do && (s.Node == "" || c.Salt != nil)) {
		return
	}
	if mistakes, found := errors.AsType[diag.List]((&Runner{Nodes: c.Nodes}).Check([]*Step{s})); found {
		c.Report.Add(check.FromError(check.UnknownTarget, check.Error, mistakes[0]))
	}
}

// judgeUpload never gives an error: a path belongs to the machine that will do the run.
func (c *Checker) judgeUpload(s *Step, earlier []*Step) {
	local := s.Transfer.LocalPath
	mayMakeIt := func(other *Step) bool {
		return other.Kind == Download || strings.Contains(other.Command, filepath.Base(local))
	}
	if _, err := os.Stat(local); s.Kind == Upload && errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(earlier, mayMakeIt) {
		c.Report.Add(check.Finding{
			Rule: check.MissingFile, Severity: check.Warning, Pos: s.Pos, Token: local, Message: fmt.Sprintf("step %d: there is no '%s' to upload", s.Number, local),
		})
	}
}

func (c *Checker) judgeSalt(s *Step) {
	if c.Salt == nil {
		return
	}
	for _, args := range s.Calls {
		c.Salt(append([]string{"salt"}, args...), s.Node, s.Pos, s.Enforces)
	}
	commands, isStraight := plainCommands(s.Command)
	for _, argv := range commands {
		if argv[0] == "salt" || argv[0] == "salt-call" {
			c.Salt(argv, s.Node, s.Pos, isStraight)
		}
	}
}
