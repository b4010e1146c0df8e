package modules

import (
	"os"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
)

// Nothing listens on port 1 of the loopback, so every request to it fails at once.
const addressWithPassword = "http://deploy:s3cr3t@127.0.0.1:1/project"

func TestAFailureShowsNoPasswordOfAURL(t *testing.T) {
	dir := t.TempDir()
	complainer := dir + "/complainer"
	script := "#!/bin/sh\n[ $1 = version ] && echo 'Version:\"v3.14.0\"' && exit\n" +
		"[ $1 = list -o \"$2\" = list ] && exit\necho \"cannot $*\" >&2; exit 2\n"
	if err := os.WriteFile(complainer, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, args := range map[string][]any{
		"git":             {"repo", addressWithPassword, "dest", "checkout", "executable", complainer},
		"subversion":      {"repo", addressWithPassword, "dest", "checkout", "executable", complainer},
		"pip":             {"name", "git+" + addressWithPassword, "executable", complainer},
		"helm_repository": {"name", "charts", "url", addressWithPassword, "binary_path", complainer},
		"get_url":         {"url", addressWithPassword, "dest", "file"},
		"uri":             {"url", addressWithPassword},
		"unarchive":       {"src", addressWithPassword, "dest", dir, "remote_src", true},
		"apt_key":         {"url", addressWithPassword},
		"command":         {"argv", []string{"no-such-program", addressWithPassword}},
	} {
		result := call(t, dir, name, args...)
		shown := value.Repr(result)
		if result.Get("failed") != true || strings.Contains(shown, "s3cr3t") || !strings.Contains(shown, "deploy:********@") {
			t.Errorf("%s: %s", name, shown)
		}
	}
}

func TestACommandsOutputKeepsItsPasswords(t *testing.T) {
	for _, code := range []string{"0", "1"} {
		result := call(t, t.TempDir(), "shell", "cmd", "echo "+addressWithPassword+"; exit "+code)
		if result.Get("stdout") != addressWithPassword {
			t.Errorf("exit %s: %s", code, value.Repr(result))
		}
	}
}

func TestAnInvocationShowsNoSecret(t *testing.T) {
	for m, args := range map[*module.Module]*value.Dict{
		copyModule():      value.DictOf("dest", "/f", "content", value.DictOf("key", "s3cr3t")),
		staticPodModule(): value.DictOf("name", "p", "files", value.NewList(value.DictOf("path", "/f", "content", "s3cr3t"))),
		mountModule():     value.DictOf("path", "/m", "state", "unmounted", "opts", "pass=s3cr3t", "opts_no_log", true),
		uriModule():       value.DictOf("url", "http://host", "password", "s3cr3t", "body", "pass=s3cr3t"),
		gitModule():       value.DictOf("name", addressWithPassword),
	} {
		before := value.Repr(args)
		invocation := m.Invocation(args, false)
		if invocation == nil || strings.Contains(value.Repr(invocation), "s3cr3t") {
			t.Errorf("%s: %s", m.Name, value.Repr(invocation))
		}
		if value.Repr(args) != before {
			t.Errorf("%s: the task's own arguments became %s", m.Name, value.Repr(args))
		}
	}
}

func TestARegisteredInvocationKeepsAURLButNotContents(t *testing.T) {
	registered := gitModule().Invocation(value.DictOf("repo", addressWithPassword), true)
	expectKeys(t, registered.GetDict("module_args"), "repo", addressWithPassword)
	registered = copyModule().Invocation(value.DictOf("dest", "/f", "content", "s3cr3t"), true)
	expectKeys(t, registered, "content", "CENSORED: content is a no_log parameter")
	expectKeys(t, registered.GetDict("module_args"), "content", "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER", "dest", "/f")
}
