//go:build apiserver

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-project/slipway/internal/kube/kubetest"
)

// TestAPIServer runs playbooks against a real API server. Each case keeps to names of its own.
// Recording needs an Ansible that has kubernetes.core, and Python's kubernetes.
func TestAPIServer(t *testing.T) {
	server := kubetest.Start(t)
	t.Setenv("KUBECONFIG", server.Kubeconfig)
	t.Run("recorded", func(t *testing.T) { runRecorded(t, "testdata/apiserver/recorded") })
	t.Run("script", func(t *testing.T) {
		testscript.Run(t, testscript.Params{Dir: "testdata/apiserver/script", Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "KUBECONFIG="+server.Kubeconfig, "SERVER="+server.URL, "CA="+server.CA, "TOKEN="+server.Token,
				"ANSIBLE_LOCALHOST_WARNING=false", "ANSIBLE_INVENTORY_UNPARSED_WARNING=false")
			return nil
		}})
	})
}
