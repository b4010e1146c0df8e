package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

type checkFlags struct {
	stepsFlags
	format, language string
	strict           bool
}

func newCheckCommand(a *app) *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check FILE...",
		Short: "Find mistakes in playbooks, Salt states or step plans, without contacting a host",
		Example: "  slipway check site.yml -i hosts.ini\n  slipway check states/ -i model\n" +
			"  slipway check plan.yaml --format sarif > check.sarif",
		Args: checked(cobra.MinimumNArgs(1)),
	}
	flags := command.Flags()
	f.projectFlags.register(flags)
	f.salt.register(flags)
	flags.StringVar(&f.format, "format", "text", "write the findings as text, json or sarif")
	flags.StringVar(&f.language, "language", "", "read the files as playbook, states or steps (default: tell from each file)")
	flags.BoolVar(&f.strict, "strict", false, "exit with 1 for warnings too")
	flags.StringVar(&f.config, "plan-config", "", "a YAML file that a plan's templates see as config")
	flags.StringP("module-path", "M", "", "folders that hold the project's own modules")
	bind(flags, "module-path", "DEFAULT_MODULE_PATH")
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		return a.runCheck(ctx, settings, &f, args)
	})
}

func (a *app) runCheck(ctx context.Context, settings *config.Config, f *checkFlags, names []string) error {
	if !slices.Contains([]string{"text", "json", "sarif"}, f.format) {
		return usageError{fmt.Errorf("--format is text, json or sarif, not '%s'", f.format)}
	} else if !slices.Contains([]string{"", "playbook", "states", "steps"}, f.language) {
		return usageError{fmt.Errorf("--language is playbook, states or steps, not '%s'", f.language)}
	}
	byLanguage := map[string][]string{}
	for _, name := range names {
		language := f.languageOf(name)
		byLanguage[language] = append(byLanguage[language], name)
	}
	report := &check.Report{}
	if err := a.checkFiles(ctx, settings, f, byLanguage, report); err != nil {
		return err
	}
	findings := report.Findings(check.Note)
	if err := a.showFindings(findings, f.format); err != nil {
		return err
	}
	if f.format == "text" && byLanguage["playbook"] != nil {
		a.Say(check.Verdict(findings))
	}
	if check.Count(findings, check.Error) > 0 || (f.strict && check.Count(findings, check.Warning) > 0) {
		return exit{code: exitError}
	}
	return nil
}

func (f *checkFlags) languageOf(name string) string {
	info, err := os.Stat(name)
	switch {
	case f.language != "":
		return f.language
	case filepath.Ext(name) == ".sls" || (err == nil && info.IsDir()):
		return "states"
	case steps.IsPlan(name):
		return "steps"
	}
	return "playbook"
}

func (a *app) checkFiles(ctx context.Context, settings *config.Config, f *checkFlags, byLanguage map[string][]string, report *check.Report) error {
	// A check needs no inventory, and says by its findings what it lacks without one.
	if err := settings.Override("INVENTORY_UNPARSED_WARNING", "false"); err != nil {
		return err
	}
	for _, source := range f.sources {
		if _, err := os.Stat(config.ExpandPath(source, "")); err != nil && !strings.Contains(source, ",") {
			return fmt.Errorf("the inventory %s does not exist", source)
		}
	}
	f.inert, f.playbooks = true, byLanguage["playbook"]
	p, err := a.openProject(ctx, settings, &f.projectFlags)
	if err != nil {
		return err
	}
	p.Files.OnlyRegular = true
	return f.checkEach(ctx, p, byLanguage, report)
}

func (a *app) showFindings(findings []check.Finding, format string) error {
	switch format {
	case "json":
		return check.WriteJSON(a.Out, findings)
	case "sarif":
		return check.WriteSARIF(a.Out, findings, version())
	}
	for _, finding := range findings {
		heading, rest, _ := strings.Cut(finding.Text(), "\n")
		a.Print([]ui.Color{ui.Red, ui.Purple, ui.Blue}[finding.Severity], heading)
		if rest != "" {
			a.Say(rest)
		}
		a.Say("")
	}
	a.Say(check.Summary(findings))
	return nil
}
