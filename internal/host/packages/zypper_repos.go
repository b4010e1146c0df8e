package packages

import (
	"context"
	"slices"
	"strings"
)

// ZypperRepository is one of zypper's sources. Its switches are "0" or "1".
type ZypperRepository struct {
	Alias       string `xml:"alias,attr"`
	Name        string `xml:"name,attr"`
	Priority    string `xml:"priority,attr"`
	Enabled     string `xml:"enabled,attr"`
	AutoRefresh string `xml:"autorefresh,attr"`
	GPGCheck    string `xml:"gpgcheck,attr"`
	URL         string `xml:"url"`
}

// Repositories lists the sources.
func (z *Zypper) Repositories(ctx context.Context) ([]ZypperRepository, error) {
	_, reply, err := z.call(ctx, []string{"repos"})
	return reply.Repositories, unlessExited(err, zypperNoRepositories)
}

// Fits reports whether a source has every field that is set in want.
func (z *Zypper) Fits(ctx context.Context, have, want ZypperRepository) (bool, error) {
	if strings.Contains(have.URL+want.URL, "$") {
		owners, err := z.list(ctx, "--file", "/etc/os-release")
		if err != nil || len(owners) == 0 {
			return false, err
		}
		variables := strings.NewReplacer("$releasever", owners[0].Version, "$basearch", owners[0].Arch)
		have.URL, want.URL = variables.Replace(have.URL), variables.Replace(want.URL)
	}
	for _, pair := range [][2]string{
		{have.Alias, want.Alias}, {have.Name, want.Name}, {have.Priority, want.Priority}, {have.Enabled, want.Enabled},
		{have.AutoRefresh, want.AutoRefresh}, {have.GPGCheck, want.GPGCheck}, {strings.TrimRight(have.URL, "/"), strings.TrimRight(want.URL, "/")},
	} {
		if pair[1] != "" && pair[0] != pair[1] {
			return false, nil
		}
	}
	return true, nil
}

func (z *Zypper) configure(ctx context.Context, words ...[]string) error {
	_, err := z.commit(ctx, "", []string{"zypper", "--quiet", "--non-interactive"}, slices.Concat(words...))
	return err
}

// AddRepository adds a source, after checking that it answers.
func (z *Zypper) AddRepository(ctx context.Context, r ZypperRepository) error {
	return z.configure(ctx, []string{"addrepo", "--check"}, when(r.Name != "", "--name", r.Name), when(r.Priority != "", "--priority", r.Priority),
		when(r.Enabled == "0", "--disable"), when(r.GPGCheck == "1", "--gpgcheck"), when(r.GPGCheck != "1", "--no-gpgcheck"),
		when(r.AutoRefresh == "1", "--refresh"), []string{"--", r.URL, r.Alias})
}

// RemoveRepository removes the source with an alias.
func (z *Zypper) RemoveRepository(ctx context.Context, alias string) error {
	return z.configure(ctx, []string{"removerepo", "--", alias})
}

// RefreshRepository fetches the index of a source, or with "" of all, even if it seems fresh.
func (z *Zypper) RefreshRepository(ctx context.Context, alias string) error {
	return z.configure(ctx, z.trust(), []string{"refresh", "--force"}, when(alias != "", "-r", alias))
}
