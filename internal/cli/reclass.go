package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/reclass"
	"github.com/slipway-project/slipway/internal/value"
)

// reclass's exit codes.
const (
	exitBadData   = 65
	exitNotFound  = 74
	exitBadConfig = 78
)

type reclassFlags struct {
	inventory                       bool
	node, applications, environment string
}

func newReclassCommand(a *app) *cobra.Command {
	var f reclassFlags
	command := &cobra.Command{
		Use:     "reclass (--inventory | --nodeinfo NODE | --nodeapps NODE)",
		Short:   "Resolve a reclass model",
		Example: "  slipway reclass -b model -n ctl01.example.org\n  slipway reclass -b model -o json --inventory",
		Args:    checked(cobra.NoArgs),
		Version: "1.7.0 (slipway " + version() + ")",
	}
	flags := command.Flags()
	flags.BoolVarP(&f.inventory, "inventory", "i", false, "show every node")
	flags.StringVarP(&f.node, "nodeinfo", "n", "", "show this node")
	flags.StringVarP(&f.applications, "nodeapps", "f", "", "show this node's applications")
	flags.StringVarP(&f.environment, "environment", "e", "", "put the node in this environment")
	flags.StringP("storage-type", "s", "yaml_fs", "how the model is stored; only yaml_fs is supported")
	flags.StringP("inventory-base-uri", "b", "/etc/reclass", "the model's folder")
	flags.StringP("nodes-uri", "u", "nodes", "the folder of nodes, within that")
	flags.StringP("classes-uri", "c", "classes", "the folder of classes")
	flags.BoolP("compose-node-name", "a", false, "make a node's folders part of its name")
	flags.StringP("ignore-class-notfound", "z", "", "true to pass over a class that is missing")
	flags.StringP("ignore-class-notfound-regexp", "x", ".*", "the classes that may be missing")
	flags.StringP("output", "o", "yaml", "yaml or json")
	flags.BoolP("pretty-print", "y", false, "indent the output, whatever the settings say")
	flags.BoolP("no-refs", "r", false, "has no effect: the output never has YAML aliases")
	flags.BoolP("multiple-errors", "0", false, "report all of a node's mistakes (the default)")
	flags.BoolP("single-error", "1", false, "report only the first")
	abbreviate(command, nil)
	command.RunE = func(*cobra.Command, []string) error {
		modes := 0
		for _, given := range []bool{f.inventory, f.node != "", f.applications != ""} {
			if given {
				modes++
			}
		}
		if modes != 1 {
			return usageError{errors.New("give exactly one of --inventory, --nodeinfo and --nodeapps")}
		}
		return a.reclass(flags, &f)
	}
	return command
}

func (a *app) reclassSettings(flags *pflag.FlagSet) (reclass.Settings, error) {
	s := reclass.DefaultSettings()
	home, _ := os.UserHomeDir() // without one, the working folder is tried twice
	for _, dir := range []string{".", home, s.BaseDir, filepath.Dir(os.Args[0])} {
		if err := s.Read(filepath.Join(dir, reclass.ConfigName), a.Warn); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	texts := map[string]*string{
		"storage-type": &s.Storage, "inventory-base-uri": &s.BaseDir, "nodes-uri": &s.NodesDir, "classes-uri": &s.ClassesDir, "output": &s.Output,
	}
	switches := map[string]*bool{"compose-node-name": &s.ComposeNodeName, "pretty-print": &s.PrettyPrint, "multiple-errors": &s.GroupErrors}
	flags.Visit(func(flag *pflag.Flag) {
		switch given := flag.Value.String(); {
		case texts[flag.Name] != nil:
			*texts[flag.Name] = given
		case switches[flag.Name] != nil:
			*switches[flag.Name] = given == "true"
		case flag.Name == "single-error":
			s.GroupErrors = false
		case flag.Name == "ignore-class-notfound-regexp":
			s.IgnorableClasses = []string{given}
		case flag.Name == "ignore-class-notfound":
			if on, isBool := module.ToBool(given); isBool && !on {
				a.Warn("--ignore-class-notfound is on whatever text it is given, as in reclass. Leave it out to turn it off.")
			}
			s.IgnoreMissingClasses = given != ""
		}
	})
	return s, nil
}

func (a *app) reclass(flags *pflag.FlagSet, f *reclassFlags) error {
	settings, err := a.reclassSettings(flags)
	if err != nil {
		return exit{exitBadConfig, err}
	}
	failure := exitBadConfig
	model, err := reclass.Open(settings, a.Warn)
	if err == nil {
		failure, err = exitBadData, f.print(a.Out, model)
	}
	if errors.Is(err, reclass.ErrNotFound) {
		return exit{exitNotFound, err}
	} else if err != nil {
		return exit{failure, err}
	}
	return nil
}

// print writes past the console, since both formats escape control characters themselves.
func (f *reclassFlags) print(out io.Writer, model *reclass.Model) error {
	if f.inventory {
		nodes, err := model.Nodes()
		if err != nil {
			return err
		}
		return model.WriteInventory(out, nodes, time.Now())
	}
	node, err := model.Node(f.node+f.applications, f.environment)
	if err != nil {
		return err
	}
	report := node.Report(time.Now())
	if f.node == "" {
		report = value.DictOf("applications", node.Applications)
	}
	text, err := model.Format(report)
	if err == nil {
		_, err = fmt.Fprintln(out, text)
	}
	return err
}
