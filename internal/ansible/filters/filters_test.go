package filters_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
)

// Most filters are checked against Ansible's recorded answers, in package templar. These tests are
// for what cannot be recorded: files, chance, limits, and originals that no longer run.

func render(source string) (string, error) {
	env := jinja.NewEnv()
	filters.Install(env, filters.Options{})
	template, err := jinja.Parse(source, diag.Pos{}, jinja.Syntax{})
	if err != nil {
		return "", err
	}
	return env.Render(template, nil, nil)
}

func expect(t *testing.T, cases map[string]string) {
	t.Helper()
	for expression, want := range cases {
		if got, err := render("{{ " + expression + " }}"); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestFiles(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("HOME", "/home/op/")
	for _, err := range []error{
		os.MkdirAll("d/sub.yml", 0o700), os.WriteFile("d/a.yml", []byte("$ANSIBLE_VAULT;1.1;AES256\n00\n"), 0o600),
		os.WriteFile("d/.hidden.yml", nil, 0o600), os.Symlink("d/sub.yml", "link"), os.Symlink("nowhere", "dangling"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	expect(t, map[string]string{
		"'*/*.yml' | fileglob":                                  "['d/a.yml']",
		"'link/../new' | realpath":                              dir + "/d/new",
		"'~/x' | expanduser":                                    "/home/op/x",
		"'${HOME}$NO_SUCH_NAME$' | expandvars":                  "/home/op/$NO_SUCH_NAME$",
		"['dangling' is exists, 'dangling' is link_exists]":     "[False, True]",
		"['link' is link, 'link' is directory, 'link' is file]": "[True, True, False]",
		"['link' is same_file('d/sub.yml'), 'd' is mount]":      "[True, False]",
		"['d/a.yml', 'd/.hidden.yml'] | select('vaulted_file')": "['d/a.yml']",
	})
}

func TestSubnetTests(t *testing.T) {
	expect(t, map[string]string{
		"'10.1.0.9' is ansible.utils.in_network('10.0.0.0/8')":                      "True",
		"'10.0.0.0/8' is ansible.utils.subnet_of('10.0.0.0/9')":                     "False",
		"'10.0.0.0/8' is ansible.utils.supernet_of('10.0.0.0/9')":                   "True",
		"'10.1.0.9' is ansible.utils.in_any_network(['::/0', '10.0.0.0/8'])":        "True",
		"'10.1.0.9' is ansible.utils.in_one_network(['10.1.0.0/16', '10.0.0.0/8'])": "False",
		"['10.0.0.0', '10.0.0.1'] | ansible.utils.reduce_on_network('10.0.0.0/31')": "['10.0.0.0']",
		"'10.0.0.1/31' | ansible.utils.network_in_network('10.0.0.0/31')":           "True",
		"[3, 1, 2] | json_query('[sort(@), max(@), sum(@), avg(@), ceil(`0.5`)]')":  "[[1, 2, 3], 3, 6, 2.0, 1]",
	})
}

func TestPasswordsGetAFreshSalt(t *testing.T) {
	scheme := filters.PasswordScheme{Algorithm: "blowfish", Rounds: 4}
	first, err := scheme.Hash("pässword")
	if err == nil {
		err = bcrypt.CompareHashAndPassword([]byte(first), []byte("pässword"))
	}
	if second, _ := scheme.Hash("pässword"); err != nil || first == second {
		t.Errorf("got %s and %s, %v", first, second, err)
	}
}

func TestLimitsRefuse(t *testing.T) {
	for _, expression := range []string{
		"range(99) | permutations", "range(99) | combinations(40)", "range(999) | product(repeat=9)", "range(10 ** 12) | shuffle",
	} {
		if _, err := render("{{ " + expression + " }}"); err == nil || !strings.Contains(err.Error(), "limited to") {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}
