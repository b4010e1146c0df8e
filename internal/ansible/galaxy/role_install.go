package galaxy

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// InstallRoles installs roles, and those that they depend on, into rolesDir.
func (c *Client) InstallRoles(ctx context.Context, roles []Role, rolesDir string) error {
	queue := slices.Clone(roles)
	for i := 0; i < len(queue); i++ {
		role := queue[i]
		dependencies, err := c.installRole(ctx, role, rolesDir)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			c.Warn(fmt.Sprintf("- %s was NOT installed successfully: %v", redact(role.Name), err))
			if !c.IgnoreErrors {
				// Only the place is kept: the line itself may hold a password.
				return errors.New(strings.TrimSpace("- you can use --ignore-errors to skip failed roles and finish processing the list.\n" + askedAt(role.Pos)))
			}
		}
		for _, dependency := range dependencies {
			if c.needsDependency(role, dependency, queue, rolesDir) {
				dependency.Pos = diag.Pos{} // it was read from the staged copy
				queue = append(queue, dependency)
			}
		}
	}
	return nil
}

func askedAt(pos diag.Pos) string {
	if !pos.IsKnown() {
		return ""
	}
	return "It is asked for at " + pos.String() + "."
}

func (c *Client) needsDependency(parent, role Role, queue []Role, rolesDir string) bool {
	version, installed := installedVersion(filepath.Join(rolesDir, role.Name))
	queued := slices.ContainsFunc(queue, func(other Role) bool { return other.Name == role.Name })
	switch {
	case !installed && queued:
		c.Say(fmt.Sprintf("- dependency %s already pending installation.", role.Name))
	case !installed:
		c.Say("- adding dependency: " + role.String())
		return true
	case c.ForceWithDeps && !queued:
		if version != role.Version {
			c.Say(fmt.Sprintf("- changing dependent role %s from %s to %s", role.Name, version, cmp.Or(role.Version, "unspecified")))
		}
		return true
	case version != role.Version:
		c.Warn(fmt.Sprintf("- dependency %s from role %s differs from already installed version (%s), skipping", role, parent.Name, version))
	default:
		c.Say(fmt.Sprintf("- dependency %s is already installed, skipping.", role.Name))
	}
	return false
}

func (c *Client) installRole(ctx context.Context, role Role, rolesDir string) (dependencies []Role, err error) {
	dir, err := roleDir(rolesDir, role.Name)
	if err != nil {
		return nil, err
	}
	wanted := cmp.Or(role.Version, "unspecified")
	switch version, installed := installedVersion(dir); {
	case installed && c.forced():
		c.Say(fmt.Sprintf("- changing role %s from %s to %s", role.Name, version, wanted))
	case installed && version == role.Version:
		c.Say(fmt.Sprintf("- %s is already installed, skipping.", role))
		return nil, nil
	case installed:
		c.Warn(fmt.Sprintf("- %s (%s) is already installed - use --force to change version to %s", role.Name, version, wanted))
		return nil, nil
	case exists(dir) && !c.forced():
		return nil, fmt.Errorf("the specified role %s appears to already exist. Use --force to replace it.", role.Name)
	case exists(dir) && metaFile(dir, "main") == "":
		return nil, fmt.Errorf("%s doesn't appear to contain a role. Remove it yourself to put the role there.", dir)
	}
	file, err := c.fetchRole(ctx, &role)
	if err != nil {
		return nil, err
	}
	top, err := roleTop(ctx, file)
	if err != nil {
		return nil, err
	}
	c.Say(fmt.Sprintf("- extracting %s to %s", role.Name, dir))
	err = archive.ReplaceDir(dir, func(staged string) (err error) {
		// A record that came in the archive could be a link to one of the role's files.
		keep := func(name string) bool { return name != installInfoFile }
		if err := archive.Unpack(ctx, file, staged, archive.Selection{Top: top, Keep: keep}); err != nil {
			return err
		}
		if !c.NoDeps {
			if dependencies, err = roleDependencies(staged); err != nil {
				return err
			}
		}
		info, err := dumpYAML(value.DictOf("install_date", time.Now().UTC().Format(time.ANSIC), "version", role.Version))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(staged, installInfoFile), info, 0o644)
	})
	if err != nil {
		return nil, err
	}
	c.Say(fmt.Sprintf("- %s was installed successfully", role))
	return dependencies, nil
}

// fetchRole returns the role's archive, and sets its version if a server picks that.
func (c *Client) fetchRole(ctx context.Context, role *Role) (string, error) {
	dot := strings.LastIndexByte(role.Source, '.')
	switch local := strings.TrimPrefix(role.Source, "file://"); {
	case role.SCM == fromGit:
		dir, err := c.clone(ctx, role.Source, role.Version)
		if err != nil {
			return "", err
		}
		return dir + ".tar", c.git(ctx, dir, "archive", "--output", dir+".tar", "HEAD")
	case datafile.IsFile(local):
		return local, nil
	case strings.Contains(role.Source, "://"):
		c.Say("- downloading role from " + redact(role.Source))
		return c.download(ctx, c.anonymous(role.Source), role.Source)
	case strings.Contains(role.Source, "/") || dot < 0:
		return "", fmt.Errorf("Invalid role name (%s). Give OWNER.NAME, a tarball that exists, or git+URL", role.Source)
	}
	owner, name, server := role.Source[:dot], role.Source[dot+1:], c.roleServer(ctx)
	c.Say(fmt.Sprintf("- downloading role '%s', owned by %s", name, owner))
	release, err := server.findRole(ctx, owner, name, role.Version)
	if err != nil {
		return "", err
	}
	role.Version = release.Version
	c.Say("- downloading role from " + redact(release.URL))
	return c.download(ctx, server, release.URL)
}

// roleTop finds the archive's outermost folder that has a meta/main.yml.
func roleTop(ctx context.Context, file string) (string, error) {
	var outermost string
	err := archive.Walk(ctx, file, func(header *tar.Header, _ io.Reader) error {
		isMeta := strings.HasSuffix("/"+header.Name, "/meta/main.yml") || strings.HasSuffix("/"+header.Name, "/meta/main.yaml")
		if isMeta && (outermost == "" || strings.Count(header.Name, "/") < strings.Count(outermost, "/")) {
			outermost = header.Name
		}
		return nil
	})
	if err == nil && outermost == "" {
		err = errors.New("this role does not appear to have a meta/main.yml file.")
	}
	return path.Dir(path.Dir(outermost)), err
}

// roleServer is the first server that has roles. Failing that it is the first, whose error is then shown.
func (c *Client) roleServer(ctx context.Context) *Server {
	for _, server := range c.Servers {
		if _, err := server.endpoint(ctx, "v1"); err == nil {
			return server
		}
	}
	return c.Servers[0]
}
