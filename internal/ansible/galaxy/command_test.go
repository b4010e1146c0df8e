package galaxy_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-project/slipway/internal/ansible/galaxy/galaxytest"
	"github.com/slipway-project/slipway/internal/cli"
)

func TestMain(m *testing.M) {
	run := func() { os.Exit(cli.Main(os.Args)) }
	testscript.Main(m, map[string]func(){"ansible-galaxy": run, "slipway": run})
}

// TestCommand runs the transcripts against $SERVER, and $PRIVATE, which needs a token.
func TestCommand(t *testing.T) {
	public, private := galaxytest.Start(t), galaxytest.Start(t)
	public.AddRole("acme.web", "1.10.0", "dependencies: [common, {role: acme.base, port: 80}]")
	public.AddRole("acme.web", "1.9.0", "")
	public.AddRole("acme.base", "v1", "dependencies: [acme.web]")
	public.AddRole("acme.broken", "1", "dependencies: {")
	public.AddCollection("acme.app", "1.0.0", "acme.lib", ">=1.0.0")
	public.AddCollection("acme.lib", "1.0.0")
	public.AddCollection("acme.lib", "1.1.0")
	private.Token = "sesame"
	private.AddCollection("corp.app", "2.0.0", "acme.lib", "<1.1.0")
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "HOME="+env.WorkDir, "SERVER="+public.URL, "PRIVATE="+private.URL, "ANSIBLE_GALAXY_SERVER="+public.URL,
			"ANSIBLE_CONFIG="+env.WorkDir+"/ansible.cfg", "ANSIBLE_ROLES_PATH=roles", "ANSIBLE_COLLECTIONS_PATH=collections")
		return os.WriteFile(env.WorkDir+"/ansible.cfg", nil, 0o600)
	}})
}
