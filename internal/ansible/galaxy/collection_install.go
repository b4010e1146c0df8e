package galaxy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// InstallCollections installs into the first of paths whatever is not in any of them already.
func (c *Client) InstallCollections(ctx context.Context, requirements []Requirement, paths []string) error {
	r := c.newResolver()
	demands, err := r.demandsOf(ctx, requirements, nil)
	if err != nil {
		return err
	}
	r.preferred = installedCollections(paths, c)
	isUnmet := func(d demand) bool {
		installed := r.preferred[d.name]
		// A branch moves on without a new version, so a repository is always installed again.
		return installed == nil || !d.allows(installed) || (d.only != nil && d.only.confinement != "")
	}
	if !c.forced() && !c.Upgrade && !slices.ContainsFunc(demands, isUnmet) {
		c.Say("Nothing to do. All requested collections are already installed. If you want to reinstall them, consider using `--force`.")
		return nil
	}
	for _, d := range demands {
		if c.Force {
			delete(r.preferred, d.name)
		}
	}
	if c.ForceWithDeps {
		clear(r.preferred)
	}
	c.Say("Process install dependency map")
	chosen, err := r.solve(ctx, demands, nil)
	if _, isConflict := errors.AsType[*conflict](err); isConflict && !c.Pre {
		return diag.Errorf(diag.Pos{}, "%w", err).WithHint("a pre-release is considered only with --pre, or if its exact version is asked for")
	} else if err != nil {
		return err
	}
	c.Say("Starting collection install process")
	for _, collection := range chosen {
		if collection.installed {
			c.Say(fmt.Sprintf("'%s' is already installed, skipping.", collection))
		} else if err := c.installCollection(ctx, collection, CollectionsRoot(paths[0])); err != nil {
			if !c.IgnoreErrors || ctx.Err() != nil {
				return err
			}
			c.Warn(fmt.Sprintf("Failed to install collection %s but skipping due to --ignore-errors being set. Error: %v", collection, err))
		}
	}
	return nil
}

func (c *Client) installCollection(ctx context.Context, collection *Collection, root string) error {
	dir := filepath.Join(root, strings.Replace(collection.Name, ".", "/", 1))
	if source, err := os.Stat(collection.Dir); err == nil {
		if target, err := os.Stat(dir); err == nil && os.SameFile(source, target) {
			return fmt.Errorf("installing %s would replace its own source folder, %s", collection, dir)
		}
	}
	tarball, err := c.tarballOf(ctx, collection)
	if err != nil {
		return err
	}
	c.Say(fmt.Sprintf("Installing '%s' to '%s'", collection, dir))
	if err := archive.ReplaceDir(dir, func(staged string) error { return unpackCollection(ctx, tarball, staged) }); err != nil {
		return fmt.Errorf("%s was not installed: %w", collection, err)
	}
	if collection.Dir != "" {
		c.Say(fmt.Sprintf("Created collection for %s at %s", collection, dir))
	}
	if err := recordOrigin(collection, root); err != nil {
		return err
	}
	c.Say(collection.String() + " was installed successfully")
	return nil
}

// unpackCollection writes the files that FILES.json lists, and checks them against it.
func unpackCollection(ctx context.Context, tarball, dir string) error {
	data, err := archive.ReadFile(ctx, tarball, filesFile)
	if err != nil {
		return err
	}
	files, err := decodeJSON[fileList](data, filesFile)
	if err != nil {
		return err
	}
	listed := map[string]bool{manifestFile: true, filesFile: true}
	for _, record := range files.Files {
		listed[path.Clean(record.Name)] = true
	}
	if err := archive.Unpack(ctx, tarball, dir, archive.Selection{Top: ".", Keep: func(name string) bool { return listed[name] }}); err != nil {
		return err
	}
	modified, _, err := modifiedFiles(dir)
	if len(modified) > 0 {
		return fmt.Errorf("Checksum mismatch for '%s' inside the collection", modified[0])
	}
	return err
}

// recordOrigin replaces NAMESPACE.NAME-VERSION.info, which only a collection from a server has.
func recordOrigin(collection *Collection, root string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), collection.Name+"-") && strings.HasSuffix(entry.Name(), ".info") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(root, entry.Name())))
		}
	}
	if err != nil || collection.server == nil {
		return err
	}
	namespace, name, _ := strings.Cut(collection.Name, ".")
	origin, err := dumpYAML(value.DictOf("format_version", "1.0.0", "namespace", namespace, "name", name, "version", collection.Version,
		"server", collection.server.shownRoot(), "version_url", redact(collection.release.Href), "download_url", redact(collection.release.URL),
		"signatures", &value.List{}))
	if err != nil {
		return err
	}
	return archive.ReplaceDir(filepath.Join(root, collection.Name+"-"+collection.Version+".info"), func(staged string) error {
		return os.WriteFile(filepath.Join(staged, "GALAXY.yml"), origin, 0o644)
	})
}

// DownloadCollections saves tarballs in dir, with a requirements.yml that installs them offline.
func (c *Client) DownloadCollections(ctx context.Context, requirements []Requirement, dir string) error {
	c.Say("Process download dependency map")
	r := c.newResolver()
	demands, err := r.demandsOf(ctx, requirements, nil)
	if err != nil {
		return err
	}
	chosen, err := r.solve(ctx, demands, nil)
	if err != nil {
		return err
	}
	c.Say(fmt.Sprintf("Starting collection download process to '%s'", dir))
	saved := &value.List{}
	for _, collection := range chosen {
		c.Say(fmt.Sprintf("Downloading collection '%s' to '%s'", collection, dir))
		tarball, err := c.tarballOf(ctx, collection)
		if err != nil {
			return err
		}
		if err := copyFile(tarball, filepath.Join(dir, collection.fileName())); err != nil {
			return err
		}
		c.Say(fmt.Sprintf("Collection '%s' was downloaded successfully", collection))
		saved.Append(value.DictOf("name", collection.fileName(), "version", collection.Version))
	}
	file := filepath.Join(dir, "requirements.yml")
	c.Say(fmt.Sprintf("Writing requirements.yml file of downloaded collections to '%s'", file))
	text, err := dumpYAML(value.DictOf("collections", saved))
	if err != nil {
		return err
	}
	return atomicfile.Write(file, text, 0o644)
}
