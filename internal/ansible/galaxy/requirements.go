package galaxy

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Requirements is what a requirements file or a command line asks for.
type Requirements struct {
	Roles       []Role
	Collections []Requirement
}

// Role asks for one role.
type Role struct {
	Name, Source, SCM, Version string
	Pos                        diag.Pos
}

func (r Role) String() string {
	if r.Version == "" {
		return r.Name
	}
	return r.Name + " (" + r.Version + ")"
}

// The places that a collection comes from, as a requirements file spells them.
const (
	fromGalaxy  = "galaxy"
	fromGit     = "git"
	fromURL     = "url"
	fromFile    = "file"
	fromDir     = "dir"
	fromSubdirs = "subdirs"
)

// Requirement asks for a collection by Name from a server, or for those that are at Source.
type Requirement struct {
	Name, Type, Source string
	// Version is a range or, for git, a commit, branch or tag.
	Version string
	Pos     diag.Pos
}

var (
	collectionNamePattern = regexp.MustCompile(`^[A-Za-z_]\w*\.[A-Za-z_]\w*$`)
	scmPattern            = regexp.MustCompile(`^([a-z]+)\+(.+)$`)
)

func isURL(text string) bool {
	return strings.HasPrefix(strings.ToLower(text), "http://") || strings.HasPrefix(strings.ToLower(text), "https://")
}

// ReadRequirements reads a requirements file. The old form, a bare list of roles, needs allowList.
func ReadRequirements(file string, allowList bool, reporter Reporter) (*Requirements, error) {
	if !exists(file) {
		return nil, fmt.Errorf("The requirements file '%s' does not exist.", file)
	}
	document, err := readYAML(file)
	if err != nil {
		return nil, err
	}
	roles := document.Get("roles")
	switch {
	case document.IsNull():
		return nil, fmt.Errorf("No requirements found in file '%s'", file)
	case document.IsList() && allowList:
		roles = document
	case !document.IsDict():
		return nil, diag.Errorf(document.Pos, "Expecting requirements file to be a dict with the key 'collections' that contains a list of collections to install")
	}
	for _, entry := range document.Entries {
		if known := []string{"roles", "collections"}; !slices.Contains(known, entry.Name()) {
			return nil, diag.Errorf(entry.Key.Pos, "Expecting only 'roles' and/or 'collections' as base keys in the requirements file. Found: %s",
				entry.Name()).Suggesting(entry.Name(), known)
		}
	}
	found := &Requirements{}
	if found.Roles, err = readRoles(roles, []string{file}, reporter); err != nil {
		return nil, err
	}
	items, err := itemsOf(document.Get("collections"), "collections")
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		warnOfUnknownKeys(item, reporter, "name", "version", "type", "source", "signatures")
		requirement, err := collectionFrom(item)
		if err != nil {
			return nil, diag.At(item.Pos, err)
		}
		requirement.Pos = item.Pos
		found.Collections = append(found.Collections, requirement)
	}
	return found, nil
}

func itemsOf(list *yaml.Node, what string) ([]*yaml.Node, error) {
	switch {
	case list.IsNull():
		return nil, nil
	case !list.IsList():
		return nil, diag.Errorf(list.Pos, "Expected %s to be a list", what).WithHint("start each entry with '- '")
	}
	return list.Items, nil
}

func warnOfUnknownKeys(item *yaml.Node, reporter Reporter, known ...string) {
	for _, entry := range item.Entries {
		if !slices.Contains(known, entry.Name()) {
			reporter.Warn(fmt.Sprintf("%s: the key '%s' has no effect; the keys are %s", entry.Key.Pos, entry.Name(), strings.Join(known, ", ")))
		}
	}
}

// readRoles follows includes. chain is the files that led here.
func readRoles(list *yaml.Node, chain []string, reporter Reporter) (roles []Role, err error) {
	items, err := itemsOf(list, "roles")
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if item.Get("include") == nil {
			warnOfUnknownKeys(item, reporter, "name", "role", "src", "scm", "version")
			role, err := roleFrom(item)
			if err != nil {
				return nil, err
			}
			roles = append(roles, role)
			continue
		}
		file := config.ExpandPath(textOf(item.Get("include")), "")
		next := append(slices.Clone(chain), file)
		if slices.Contains(chain, file) {
			return nil, diag.Errorf(item.Pos, "the requirements files include each other: %s", strings.Join(next, " -> "))
		} else if !datafile.IsFile(file) {
			return nil, diag.Errorf(item.Pos, "Failed to find include requirements file '%s'", file).WithHint("the path is from the working folder")
		}
		document, err := readYAML(file)
		if err != nil {
			return nil, err
		}
		included, err := readRoles(document, next, reporter)
		if err != nil {
			return nil, err
		}
		roles = append(roles, included...)
	}
	return roles, nil
}

// ParseRole reads SOURCE[,VERSION[,NAME]].
func ParseRole(text string) (Role, error) {
	fields := append(strings.Split(strings.TrimSpace(text), ","), "", "")
	if len(fields) > 5 {
		return Role{}, fmt.Errorf("Invalid role line (%s). Proper format is 'role_name[,version[,name]]'", redact(text))
	}
	return Role{Source: fields[0], Version: fields[1], Name: fields[2]}.completed()
}

func roleFrom(node *yaml.Node) (role Role, err error) {
	if node.IsDict() {
		role = Role{
			Name: cmp.Or(textOf(node.Get("role")), textOf(node.Get("name"))), Source: textOf(node.Get("src")),
			SCM: textOf(node.Get("scm")), Version: textOf(node.Get("version")),
		}
		if isURL(role.Source) && strings.Contains(role.Source, "github.com") && !strings.HasSuffix(role.Source, ".tar.gz") {
			role.SCM = cmp.Or(role.SCM, fromGit)
		}
		role, err = role.completed()
	} else {
		role, err = ParseRole(textOf(node))
	}
	if role.Pos = node.Pos; err != nil {
		return role, diag.At(node.Pos, err)
	}
	return role, nil
}

func (r Role) completed() (Role, error) {
	if r.Source = cmp.Or(r.Source, r.Name); r.Source == "" {
		return r, diag.Errorf(diag.Pos{}, "Must specify name or src for role")
	}
	if match := scmPattern.FindStringSubmatch(r.Source); match != nil && !datafile.IsFile(r.Source) {
		r.SCM, r.Source = match[1], match[2]
	}
	if r.Name == "" {
		r.Name = path.Base(redact(r.Source))
		if strings.Contains(r.Source, "://") || strings.Contains(r.Source, "@") {
			r.Name = strings.TrimSuffix(strings.TrimSuffix(r.Name, ".git"), ".tar.gz")
		}
	}
	if r.SCM != "" && r.SCM != fromGit {
		return r, diag.Errorf(diag.Pos{}, "- scm %s is not supported", r.SCM).WithHint("use git, or the URL of a tarball")
	}
	return r, nil
}

// ParseCollection reads NAME[:RANGE], a path, a URL or git+URL[#FOLDER][,VERSION].
func ParseCollection(text string) (Requirement, error) {
	if name, versions, ok := strings.Cut(text, ":"); ok && collectionNamePattern.MatchString(name) {
		return Requirement{Name: name, Version: versions}.completed()
	}
	return Requirement{Name: text}.completed()
}

func collectionFrom(node *yaml.Node) (Requirement, error) {
	if !node.IsDict() {
		return ParseCollection(textOf(node))
	}
	if signatures := node.Get("signatures"); !signatures.IsNull() && (!signatures.IsList() || len(signatures.Items) > 0) {
		return Requirement{}, diag.Errorf(signatures.Pos, "signatures are not supported").WithHint("install signed collections with Ansible's own ansible-galaxy")
	}
	return Requirement{
		Name: textOf(node.Get("name")), Type: textOf(node.Get("type")),
		Source: textOf(node.Get("source")), Version: textOf(node.Get("version")),
	}.completed()
}

func (r Requirement) completed() (Requirement, error) {
	if r.Type == "" && collectionNamePattern.MatchString(r.Name) && !strings.HasPrefix(r.Source, "git") {
		r.Type = fromGalaxy
	}
	if r.Type == fromGalaxy {
		if !collectionNamePattern.MatchString(r.Name) {
			return r, invalidCollectionName(r.Name)
		}
		r.Version = cmp.Or(r.Version, anyVersion)
		_, err := parseRange(r.Version)
		return r, err
	}
	if r.Source == "" {
		r.Name, r.Source = "", r.Name
	}
	r.Type = cmp.Or(r.Type, guessType(r.Source))
	switch r.Type {
	case "":
		return r, invalidCollectionName(r.Source)
	case fromFile, fromDir, fromSubdirs:
		r.Source = config.ExpandPath(r.Source, "")
	case fromGit, fromURL:
	default:
		return r, fmt.Errorf("The collection requirement entry key 'type' must be one of file, galaxy, git, dir, subdirs, or url, not '%s'", r.Type)
	}
	return r, nil
}

func guessType(source string) string {
	switch local := config.ExpandPath(source, ""); {
	case source == "":
	case strings.HasPrefix(source, "git+") || strings.HasPrefix(source, "git@"):
		return fromGit
	case isURL(source):
		return fromURL
	case datafile.IsFile(local):
		return fromFile
	case isCollection(local):
		return fromDir
	case datafile.IsDir(local):
		return fromSubdirs
	}
	return ""
}

func isCollection(dir string) bool {
	return datafile.IsFile(filepath.Join(dir, manifestFile)) || datafile.IsFile(filepath.Join(dir, galaxyFile))
}

func invalidCollectionName(name string) error {
	return diag.Errorf(diag.Pos{}, "Invalid collection name '%s', name must be in the format <namespace>.<collection>", redact(name)).
		WithHint("give NAMESPACE.NAME, git+URL, the URL of a tarball, or a path that exists")
}
