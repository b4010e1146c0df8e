package galaxy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
)

const installInfoFile = "meta/.galaxy_install_info"

// InstalledRole is a role on disk. Its Version is empty unless an install recorded one.
type InstalledRole struct{ Name, Version string }

// roleDir refuses a name that would be the roles folder itself, or outside it.
func roleDir(rolesDir, name string) (string, error) {
	if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
		return "", diag.Errorf(diag.Pos{}, "'%s' cannot be the name of a role", redact(name)).WithHint("give it a name that is a folder within the roles path")
	}
	return filepath.Join(rolesDir, name), nil
}

// metaFile returns a role's meta/NAME.yml or .yaml, or "".
func metaFile(dir, name string) string {
	for _, extension := range []string{".yml", ".yaml"} {
		if path := filepath.Join(dir, "meta", name+extension); datafile.IsFile(path) {
			return path
		}
	}
	return ""
}

func installedVersion(dir string) (version string, recorded bool) {
	info, err := readYAML(filepath.Join(dir, installInfoFile))
	return textOf(info.Get("version")), err == nil
}

// ListRoles returns the roles in a folder.
func ListRoles(rolesDir string) (roles []InstalledRole, err error) {
	entries, err := os.ReadDir(rolesDir)
	for _, entry := range entries {
		if dir := filepath.Join(rolesDir, entry.Name()); metaFile(dir, "main") != "" && !strings.HasPrefix(entry.Name(), ".") {
			version, _ := installedVersion(dir)
			roles = append(roles, InstalledRole{entry.Name(), version})
		}
	}
	return roles, err
}

// RemoveRole removes a role, and reports whether it was there. A folder that is not a role is left.
func RemoveRole(rolesDir, name string) (bool, error) {
	dir, err := roleDir(rolesDir, name)
	if err != nil || metaFile(dir, "main") == "" {
		return false, err
	}
	return true, os.RemoveAll(dir)
}

// roleDependencies reads meta/main.yml and meta/requirements.yml, leaving out roles that can only be local.
func roleDependencies(dir string) (roles []Role, err error) {
	for _, name := range []string{"main", "requirements"} {
		file := metaFile(dir, name)
		if file == "" {
			continue
		}
		list, err := readYAML(file)
		if err != nil {
			return nil, err
		}
		if name == "main" {
			list = list.Get("dependencies")
		}
		items, err := itemsOf(list, fmt.Sprintf("the role dependencies in meta/%s", filepath.Base(file)))
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			role, err := roleFrom(item)
			if err != nil {
				return nil, err
			}
			if role.SCM != "" || strings.Contains(role.Name+role.Source, ".") {
				roles = append(roles, role)
			}
		}
	}
	return roles, nil
}
