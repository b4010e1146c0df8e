package modules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/value"
)

// yumSettings are the options that go into the file under their own names.
func yumSettings() []module.Option {
	options := []module.Option{
		{Name: "baseurl", Type: module.List, Elements: module.Str},
		{Name: "gpgkey", Type: module.List, Elements: module.Str},
		{Name: "exclude", Aliases: []string{"excludepkgs"}, Type: module.List, Elements: module.Str},
		{Name: "includepkgs", Type: module.List, Elements: module.Str},
		{Name: "failovermethod", Choices: []string{"roundrobin", "priority"}},
		{Name: "http_caching", Choices: []string{"all", "packages", "none"}},
		{Name: "ip_resolve", Choices: []string{"4", "6", "IPv4", "IPv6", "whatever"}},
		{Name: "metadata_expire_filter", Choices: []string{"never", "read-only:past", "read-only:present", "read-only:future"}},
		{Name: "password", Secret: true},
		{Name: "proxy_password", Secret: true},
		{Name: "sslcacert", Aliases: []string{"ca_cert"}},
		{Name: "sslclientcert", Aliases: []string{"client_cert"}},
		{Name: "sslclientkey", Aliases: []string{"client_key"}},
		{Name: "sslverify", Aliases: []string{"validate_certs"}, Type: module.Bool},
	}
	for name := range strings.FieldsSeq(`bandwidth cost deltarpm_metadata_percentage deltarpm_percentage gpgcakey include keepcache metadata_expire
		metalink mirrorlist mirrorlist_expire priority proxy proxy_username retries throttle timeout ui_repoid_vars username`) {
		options = append(options, module.Option{Name: name})
	}
	for name := range strings.FieldsSeq(`async countme enabled enablegroups gpgcheck keepalive module_hotfixes protect repo_gpgcheck
		s3_enabled skip_if_unavailable ssl_check_cert_permissions`) {
		options = append(options, module.Option{Name: name, Type: module.Bool})
	}
	for i := range options {
		options[i].Doc = "The repository's setting of this name."
	}
	return options
}

func yumRepositoryModule() *module.Module {
	return define(module.Spec{
		Name: "yum_repository", Summary: "Add or remove one of dnf's repositories.", CheckMode: true,
		Traits: trait.FileEdit,
		Options: FileOptions(append([]module.Option{
			{Name: "name", Required: true, Doc: "The repository's id."},
			presenceOption("Whether the file should have it."),
			{Name: "description", Doc: "Its name for people."},
			{Name: "file", Doc: "The file's name without `.repo`, if not `name`."},
			{Name: "reposdir", Type: module.Path, Default: "/etc/yum.repos.d", Doc: "The file's folder."},
		}, yumSettings()...)...),
		RequiredIf: []module.Requirement{
			{Option: "state", Value: "present", Needs: []string{"baseurl", "mirrorlist", "metalink"}, AnyOne: true},
			{Option: "state", Value: "present", Needs: []string{"description"}},
		},
	}, runYumRepository)
}

func bySettingKey(a, b packages.RepoSetting) int { return cmp.Compare(a.Key, b.Key) }

func (t *task) yumSection() packages.RepoSection {
	settings := []packages.RepoSetting{{Key: "name", Value: t.Str("description")}}
	for _, option := range yumSettings() {
		text := t.Str(option.Name)
		switch {
		case !t.Has(option.Name):
			continue
		case option.Type == module.Bool:
			text = zeroOrOne(t.Bool(option.Name))
		case option.Name == "baseurl" || option.Name == "gpgkey":
			text = strings.Join(t.Strings(option.Name), "\n")
		case option.Type == module.List:
			text = strings.Join(t.Strings(option.Name), " ")
		}
		settings = append(settings, packages.RepoSetting{Key: option.Name, Value: text})
	}
	slices.SortFunc(settings, bySettingKey)
	return packages.RepoSection{ID: t.Str("name"), Settings: settings}
}

func zeroOrOne(on bool) string { return map[bool]string{false: "0", true: "1"}[on] }

// sortedRepos spells a file so that neither order nor spacing counts.
func sortedRepos(file packages.RepoFile) string {
	var sections []string
	for _, section := range file {
		section.Settings = slices.SortedFunc(slices.Values(section.Settings), bySettingKey)
		sections = append(sections, strings.ReplaceAll(packages.RepoFile{section}.String(), "\n\t", "\n"))
	}
	slices.Sort(sections)
	return strings.Join(sections, "")
}

func runYumRepository(t *task) (*value.Dict, error) {
	want, err := t.attributes()
	if err != nil {
		return nil, err
	} else if !files.IsDir(t.at(t.Str("reposdir"))) {
		return nil, fmt.Errorf("Repo directory '%s' does not exist.", t.Str("reposdir"))
	}
	dest := files.Join(t.Str("reposdir"), cmp.Or(t.Str("file"), t.Str("name"))+".repo")
	path := files.RealPath(t.at(dest))
	defer files.LockEdits(t.ctx, path)()
	text, err := files.Read(path, files.ReadLimit)
	if err != nil && !files.IsMissing(err) {
		return nil, err
	}
	old, err := packages.ParseRepoFile(dest, text)
	if err != nil {
		return nil, err
	}
	edited := old.Without(t.Str("name"))
	if t.Str("state") == "present" {
		edited = append(edited, t.yumSection())
	}
	before, after := sortedRepos(old), sortedRepos(edited)
	var changes []files.Change
	switch {
	case before != after && len(edited) == 0:
		err = t.disk.Remove(t.ctx, t.at(dest))
	case before != after:
		_, err = t.disk.Replace(t.ctx, path, t.replacement(want, files.FromText(edited.String())))
	case files.Exists(path):
		changes, err = t.setAttributes(path, want)
	}
	if err != nil {
		return nil, err
	}
	return value.DictOf("changed", before != after || len(changes) > 0, "repo", t.Str("name"), "state", t.Str("state"),
		"diff", value.DictOf("before_header", dest, "before", before, "after_header", dest, "after", after)), nil
}
