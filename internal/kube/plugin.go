package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// plugin is a kubeconfig's exec: a program that prints credentials.
type plugin struct {
	settings *value.Dict
	dir      string
}

// credentials runs the program, and returns the status of its ExecCredential.
func (p *plugin) credentials(ctx context.Context, config *Config) (*value.Dict, error) {
	command, version := p.settings.GetString("command"), p.settings.GetString("apiVersion")
	if strings.Contains(command, "/") && !filepath.IsAbs(command) {
		command = p.dir + "/" + command
	}
	spec := value.DictOf("interactive", false)
	if p.settings.Get("provideClusterInfo") == true {
		spec.Set("cluster", value.DictOf("server", config.Server, "tls-server-name", config.ServerName,
			"insecure-skip-tls-verify", config.Insecure, "certificate-authority-data", base64.StdEncoding.EncodeToString(config.CA)))
	}
	info, err := encode(value.DictOf("apiVersion", version, "kind", "ExecCredential", "spec", spec))
	if err != nil {
		return nil, err
	}
	env := config.Env.With("KUBERNETES_EXEC_INFO=" + info)
	for _, variable := range Dicts(p.settings, "env") {
		env = env.With(variable.GetString("name") + "=" + value.Str(variable.Get("value")))
	}
	ran, err := env.Run(ctx, append([]string{command}, value.Strings(p.settings.Get("args"))...)...)
	if err != nil {
		return nil, fmt.Errorf("the credential plugin %s: %w", command, err)
	} else if ran.Code != 0 {
		return nil, fmt.Errorf("the credential plugin %s exited with %d: %s", command, ran.Code, strings.TrimSpace(ran.Stderr))
	}
	answer, _ := decode(ran.Stdout)
	status := answer.GetDict("status")
	if answer.GetString("apiVersion") != version || status.GetString("token")+status.GetString("clientCertificateData") == "" {
		return nil, fmt.Errorf("the credential plugin %s printed no ExecCredential of %s with a token or a certificate", command, version)
	}
	return status, nil
}
