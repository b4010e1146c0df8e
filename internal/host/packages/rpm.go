package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

const rpmFormat = `%{NAME}|%|EPOCH?{%{EPOCH}}:{}||%{VERSION}|%{RELEASE}|%|ARCH?{%{ARCH}}:{}|\n`

// RPM is the database that dnf and zypper share.
type RPM struct {
	Host
	// Root is the folder that holds the system, if that is not /.
	Root string
}

func (r RPM) rpmCommand(words ...string) []string {
	return slices.Concat([]string{"rpm"}, when(r.Root != "" && r.Root != "/", "--root", r.Root), words)
}

func (r RPM) rpm(ctx context.Context, words ...string) (string, error) {
	return r.query(ctx, r.rpmCommand(words...)...)
}

func (r RPM) list(ctx context.Context, selector string, names ...string) (all []Package, err error) {
	text, err := r.rpm(ctx, slices.Concat([]string{"-q", selector, "--qf", rpmFormat, "--"}, names)...)
	for _, line := range lines(text) {
		if f := strings.Split(line, "|"); len(f) == 5 {
			all = append(all, Package{Name: f[0], Epoch: f[1], Version: f[2], Release: f[3], Arch: f[4]})
		}
	}
	return all, err
}

// Installed implements Manager.
func (r RPM) Installed(ctx context.Context) ([]Package, error) { return r.list(ctx, "--all") }

// provides reports whether something installed has a file, or a capability such as "perl >= 5".
func (r RPM) provides(ctx context.Context, capability string) (bool, error) {
	words := strings.Fields(capability)
	if len(words) == 0 {
		return false, nil
	}
	text, err := r.rpm(ctx, "-q", "--whatprovides", "--qf", `[%{PROVIDENAME} %{PROVIDEVERSION}\n]`, "--", words[0])
	if err != nil || len(words) != 3 {
		return err == nil, unlessExited(err, 1)
	}
	for _, line := range lines(text) {
		if name, version, _ := strings.Cut(line, " "); name == words[0] {
			order := CompareRPM(version, words[2])
			if version == "" || strings.Contains(words[1], "<=>"[order+1:order+2]) {
				return true, nil
			}
		}
	}
	return false, nil
}

// NEVRA returns a package's full name, as rpm spells it.
func (p Package) NEVRA() string { return p.Name + "-" + p.FullVersion() + "." + p.Arch }

// AnswersTo reports whether a spec, which may have wildcards, is one of the forms of a package's name.
func (p Package) AnswersTo(spec string) bool {
	forms := []string{p.Name}
	for _, epoch := range []string{"", cmp.Or(p.Epoch, "0") + ":"} {
		forms = append(forms, p.Name+"-"+epoch+p.Version, p.Name+"-"+epoch+p.Version+"-"+p.Release)
	}
	return slices.ContainsFunc(forms, func(form string) bool {
		return form == spec || form+"."+p.Arch == spec || (IsPattern(spec) && (pyre.Glob(spec, form) || pyre.Glob(spec, form+"."+p.Arch)))
	})
}

// CompareRPM orders two versions as rpm does. Releases count only if both have one.
func CompareRPM(a, b string) int {
	x, y := splitDebian(a), splitDebian(b)
	if x[2] == "" || y[2] == "" {
		x[2], y[2] = "", ""
	}
	return cmp.Or(compareNumbers(x[0], y[0]), compareRPMPart(x[1], y[1]), compareRPMPart(x[2], y[2]))
}

func compareRPMPart(a, b string) int {
	for a != "" || b != "" {
		var x, y string
		var xRank, yRank int
		xRank, x, a = cutRPMSegment(a)
		yRank, y, b = cutRPMSegment(b)
		order := cmp.Compare(x, y)
		if x != "" && isDigit(x[0]) {
			order = compareNumbers(x, y)
		}
		if order = cmp.Or(cmp.Compare(xRank, yRank), order); order != 0 {
			return order
		}
	}
	return 0
}

// cutRPMSegment ranks a tilde before the end, and after that a caret, letters and digits.
func cutRPMSegment(s string) (rank int, segment, rest string) {
	for ; s != ""; s = s[1:] {
		switch c := s[0]; {
		case c == '~':
			return -1, "", s[1:]
		case c == '^':
			return 1, "", s[1:]
		case isLetter(c):
			rest = strings.TrimLeftFunc(s, func(r rune) bool { return r < 128 && isLetter(byte(r)) })
			return 2, s[:len(s)-len(rest)], rest
		case isDigit(c):
			segment, rest = cutNumber(s)
			return 3, segment, rest
		}
	}
	return 0, "", ""
}

// HasKey reports whether rpm trusts a key or subkey whose fingerprint ends in id.
func (r RPM) HasKey(ctx context.Context, id string) (bool, error) {
	text, err := r.rpm(ctx, "-q", "gpg-pubkey", "--qf", `%{DESCRIPTION}\n`)
	if err != nil {
		return false, unlessExited(err, 1)
	}
	fingerprints, err := Fingerprints(text)
	return slices.ContainsFunc(fingerprints, func(f string) bool { return strings.HasSuffix(f, strings.ToUpper(id)) }), err
}

// ImportKey trusts the armoured keys in a file.
func (r RPM) ImportKey(ctx context.Context, path string) error {
	_, err := r.commit(ctx, "", r.rpmCommand("--import", "--", path))
	return err
}

// RemoveKey stops trusting a key.
func (r RPM) RemoveKey(ctx context.Context, id string) error {
	_, err := r.commit(ctx, "", r.rpmCommand("--erase", "--allmatches", "gpg-pubkey-"+strings.ToLower(id[max(len(id)-8, 0):])))
	return err
}
