package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/release"
	"github.com/slipway-project/slipway/internal/diag"
)

type files map[string]string

// machine makes a folder that is the only thing on PATH and the home, so that nothing really installed counts.
func machine(t *testing.T, content files) string {
	root := t.TempDir()
	for _, name := range []string{"PYTHONPATH", "PYTHONUSERBASE", "PYTHONNOUSERSITE"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", root)
	t.Setenv("PATH", root+"/shims:"+root+"/bin")
	write(t, root, files{"project/site.yml": "", "shims/ansible-playbook": "\x7fELF"})
	write(t, root, content)
	return root
}

func write(t *testing.T, root string, content files) {
	for name, text := range content {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "$ROOT", root)), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

// install lays out a Python with ansible-core under prefix. The interpreter cannot run, so only its files can tell.
func install(t *testing.T, prefix, site, version string) {
	write(t, prefix, files{
		"bin/python3": "\x7fELF", site + "/ansible/__init__.py": "", site + "/ansible/release.py": "__version__ = '" + version + "'\n",
	})
}

func choose(t *testing.T, dir, interpreter string) release.Choice {
	t.Helper()
	choice, err := release.Choose(t.Context(), []string{dir}, interpreter)
	if err != nil {
		t.Fatal(err)
	}
	return choice
}

func TestDeclarations(t *testing.T) {
	for _, c := range []struct{ file, text, installed, want string }{
		{"requirements.txt", "ansible-core==2.20.3\n", "2.14.18", "2.20"},
		{"requirements.txt", "ansible-core==2.16.3\n", "2.20.3", "2.18"},
		{"requirements.txt", "Ansible_Core [x] == 2.19.0rc1  # why\n", "", "2.19"},
		{"requirements.txt", "ansible==11.13.0\n", "2.20.3", "2.18"},
		{"requirements.txt", "ansible==12.1.0 \\\n    --hash=sha256:00\n", "", "2.19"},
		{"requirements.txt", "ansible~=13.0\n", "2.17.6", "2.20"},
		{"requirements.txt", "ansible==2.9.27\n", "2.20.3", "2.18"},
		{"requirements.txt", "ansible>11\n", "2.18.1", "2.18"},
		{"requirements.txt", "ansible>=9\nansible-core<2.20\n", "2.20.3", "2.19"},
		{"requirements.txt", "ansible-core>=2.15\n", "2.20.3", "2.20"},
		{"requirements.txt", "ansible-core>=2.15\n", "", "2.18"},
		{"requirements.txt", "ansible-core>=2.19\n", "2.14.18", "2.19"},
		{"requirements.txt", "ansible-core>=2.15,<2.19\n", "2.20.3", "2.18"},
		{"requirements.txt", "ansible-core<=2.19\n", "2.20.3", "2.19"},
		{"requirements.txt", "ansible-core~=2.17\n", "2.20.3", "2.20"},
		{"requirements.txt", "ansible-core~=2.17.0\n", "2.20.3", "2.18"},
		{"requirements.txt", "ansible-core>=2.19,!=2.19.*\n", "", "2.20"},
		{"requirements.txt", "ansible-core>=2.19,!=2.19.0\n", "", "2.19"},
		{"requirements.txt", "ansible-core==2.17.*; python_version<'3.12'\n" +
			"ansible-core==2.20.*; python_version>='3.12'\n", "2.20.3", "2.20"},
		{"requirements.txt", "ansible-core\nansible-lint==6.0\n# ansible==9\n", "2.19.3", "2.19"},
		{"requirements.txt", "\ufeffansible-core==2.20.3\r\njinja2\r\n", "", "2.20"},
		{"requirements.txt", "\xff\xfe" + strings.Join(strings.Split("ansible==13.1\r\n", ""), "\x00") + "\x00", "", "2.20"},
		{"pyproject.toml", "[project]\ndependencies = ['ansible-core (>=2.20,<3)']\n", "", "2.20"},
		{"pyproject.toml", "[dependency-groups]\nops = [{include-group = 'x'}, 'ansible==12.*']\n", "", "2.19"},
		{"pyproject.toml", "[tool.poetry.dependencies]\nansible = '^13.1'\n", "", "2.20"},
		{"pyproject.toml", "[tool.poetry.group.ops.dependencies]\nansible-core = {version = '~2.17'}\n", "2.20.3", "2.18"},
		{"pyproject.toml", "not TOML, and about something else", "2.20.3", "2.20"},
		{"uv.lock", "version = 1\n[[package]]\nname = 'ansible-core'\nversion = '2.19.3'\n", "2.20.3", "2.19"},
		{"Pipfile", "[packages]\nansible = '==13.4.0'\nboto3 = '*'\n", "", "2.20"},
		{"Pipfile.lock", `{"default": {"ansible-core": {"version": "==2.20.1"}}}`, "", "2.20"},
		{"execution-environment.yml", "dependencies:\n  ansible_core:\n    package_pip: ansible-core==2.19.1\n", "", "2.19"},
		{"meta/runtime.yml", "requires_ansible: '>=2.18.0,<2.19.0'\n", "2.20.3", "2.18"},
	} {
		t.Run(c.file, func(t *testing.T) {
			root := machine(t, files{"project/" + c.file: c.text})
			if c.installed != "" {
				install(t, root, "lib/python3.12/site-packages", c.installed)
			}
			if got := choose(t, root+"/project", ""); got.Rules != c.want || got.IsTooNew {
				t.Errorf("%q with %q installed: got %+v, want %s", c.text, c.installed, got, c.want)
			}
		})
	}
}

func TestWhichFileCounts(t *testing.T) {
	const old, recent = "ansible-core==2.17.0\n", "ansible-core==2.20.0\n"
	for name, c := range map[string]struct {
		content files
		want    string
	}{
		"a folder above":         {files{"project/requirements.txt": recent}, "2.20"},
		"the nearest":            {files{"project/requirements.txt": old, "project/ops/requirements.txt": recent}, "2.20"},
		"outside the repository": {files{"project/requirements.txt": recent, "project/ops/.git": ""}, "2.18"},
		"loose in the home":      {files{"requirements.txt": recent}, "2.18"},
		"an included list": {files{
			"project/requirements.txt": "-r pip/a.txt", "project/pip/a.txt": "-c ../requirements.txt\n" + recent,
		}, "2.20"},
		"the lock": {files{
			"project/requirements.txt": old, "project/poetry.lock": "[[package]]\nname = 'ansible'\nversion = '12.0.0'\n",
		}, "2.19"},
	} {
		t.Run(name, func(t *testing.T) {
			root := machine(t, c.content)
			write(t, root, files{"project/ops/site.yml": ""})
			if got := choose(t, root+"/project/ops", ""); got.Rules != c.want {
				t.Errorf("got %+v, want %s", got, c.want)
			}
		})
	}
}

func TestWhichInstallationCounts(t *testing.T) {
	root := machine(t, nil)
	expect := func(interpreter, want string) {
		t.Helper()
		if got := choose(t, root+"/project", interpreter); !strings.Contains(got.Why, want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
	expect("", "none is installed")
	install(t, root, "lib/python3/dist-packages", "2.14.18")
	expect("", "2.14.18")
	install(t, root+"/.local", "lib/python3.11/site-packages", "2.15.1")
	expect("", "2.15.1")

	install(t, root+"/pipx", "lib/python3.12/site-packages", "2.19.3")
	write(t, root, files{"pipx/pyvenv.cfg": "home = $ROOT/bin\n", "bin/ansible-playbook": "#!$ROOT/pipx/bin/python3\n"})
	expect("", "2.19.3")

	install(t, root+"/named", "lib64/python3.13/site-packages", "2.20.3")
	write(t, root, files{"named/pyvenv.cfg": ""})
	write(t, root, files{"wrapper": "#!/bin/sh\necho python3; echo $ROOT/named/lib64/python3.13/site-packages/ansible/x\n"})
	expect(root+"/named/bin/python3", "2.20.3")
	expect(root+"/wrapper", "2.20.3")
}

func TestANewerReleaseGetsTheNewestRulesAndSaysSo(t *testing.T) {
	root := machine(t, files{"pinned/requirements.txt": "ansible==15.0.0"})
	install(t, root, "lib/python3.14/site-packages", "2.22.0")
	for _, dir := range []string{"/project", "/pinned"} {
		if got := choose(t, root+dir, ""); got.Rules != "2.21" || !got.IsTooNew || !strings.Contains(got.Why, "no newer rules") {
			t.Errorf("%s: got %+v", dir, got)
		}
	}
}

func TestAnUnreadableDeclarationIsRefused(t *testing.T) {
	for file, text := range map[string]string{
		"requirements.txt": "jinja2\nansible-core=>2.19\n", "pyproject.toml": "[project]\ndependencies = ['ansible' 'x']\n",
		"meta/runtime.yml": "---\nrequires_ansible:\u00a0'>=2.19'\n",
	} {
		root := machine(t, files{"project/" + file: text})
		_, err := release.Choose(t.Context(), []string{root + "/project"}, "")
		if err == nil || !strings.Contains(diag.Render(err), file+":2") || !strings.Contains(diag.Render(err), "--compat") {
			t.Errorf("%s: got %v", file, err)
		}
	}
}
