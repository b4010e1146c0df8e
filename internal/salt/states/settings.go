package states

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

// passSettings tells the agent what the minion's configuration, and the run so far, mean for this state.
func (j *job) passSettings(ctx context.Context, declared *minion.State) error {
	if j.State == "pkg" && j.Run.IsFirst("pkg") {
		j.args.Set(minion.NewRun, true)
	}
	if j.State == "mount" {
		j.args.Set(minion.CacheDir, cmp.Or(j.Minion.Options().GetString("cachedir"), salt.CacheDir))
	}
	if j.State == "alias" {
		path, err := salt.Setting(ctx, j.Minion, "aliases.file")
		j.args.Set(minion.AliasesFile, path)
		return err
	}
	writesWholeFiles := j.State == "x509" || slices.Contains([]string{"managed", "serialize", "recurse"}, j.Function)
	if !writesWholeFiles || !slices.Contains(strings.Fields(declared.Takes), "backup") {
		return nil
	}
	options := j.Minion.Options()
	if !value.Truthy(j.args.Get("backup")) {
		j.args.Set("backup", options.Get("backup_mode"))
	}
	j.args.Set(minion.BackupDir, filepath.Join(cmp.Or(options.GetString("cachedir"), salt.CacheDir), "file_backup"))
	obfuscate, err := salt.Setting(ctx, j.Minion, "obfuscate_templates")
	j.args.Set(minion.Obfuscate, value.Truthy(obfuscate))
	return err
}
