//go:build !nohttp

package modules

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

const kubernetesCollection = "kubernetes.core"

func kubernetesModules() []*module.Module {
	return []*module.Module{
		k8sModule(), k8sClusterInfoModule(), k8sCopyModule(), k8sDrainModule(), k8sExecModule(), k8sInfoModule(), k8sJSONPatchModule(),
		k8sLogModule(), k8sRollbackModule(), k8sScaleModule(), k8sServiceModule(), k8sTaintModule(), staticPodModule(),
		helmModule(), helmInfoModule(), helmPluginModule(), helmPluginInfoModule(), helmPullModule(), helmRegistryAuthModule(),
		helmRepositoryModule(), helmTemplateModule(),
	}
}

func clusterOptions(own ...module.Option) []module.Option {
	return append(own, []module.Option{
		{Name: "kubeconfig", Type: module.Raw, SecretIfDict: true, Doc: "A kubeconfig's contents, or paths joined by colons. The default is $KUBECONFIG or `~/.kube/config`."},
		{Name: "context", Doc: "The kubeconfig's context, if not the current one."},
		{Name: "host", Doc: "The API server's URL."},
		{Name: "api_key", Secret: true, Doc: "A bearer token."},
		{Name: "ca_cert", Aliases: []string{"ssl_ca_cert"}, Type: module.Path, Doc: "The server's CA."},
		{Name: "client_cert", Aliases: []string{"cert_file"}, Type: module.Path, Doc: "The client's certificate."},
		{Name: "client_key", Aliases: []string{"key_file"}, Type: module.Path, Doc: "Its key."},
		{Name: "validate_certs", Aliases: []string{"verify_ssl"}, Type: module.Bool, Doc: "Check the server's certificate."},
		{Name: "proxy", Doc: "A proxy's URL, or else the kubeconfig's, or $HTTPS_PROXY."},
		{Name: "no_proxy", Doc: "The hosts, domains and ranges that it is not for, or else $NO_PROXY."},
		{Name: "impersonate_user", Doc: "The user to act as."},
		{Name: "impersonate_groups", Type: module.List, Elements: module.Str, Doc: "The groups to act as."},
		{Name: "persist_config", Type: module.Bool, Doc: "Concerns only `auth-provider`, which is refused."},
		{Name: "_kubeconfigs", Type: module.List, Elements: module.Dict, Doc: "Kubeconfigs that the controller decrypted, each with a path and a text."},
	}...)
}

// cluster is a task with a client of the API server that it names.
type cluster struct {
	*task
	*kube.Client
}

func withCluster(run func(cluster) (*value.Dict, error)) runFunc {
	return func(t *task) (*value.Dict, error) {
		config, err := t.clusterConfig()
		var client *kube.Client
		if err == nil {
			client, err = kube.New(t.ctx, config)
		}
		if err != nil {
			return nil, fmt.Errorf("Could not create API client: %w", err)
		}
		defer client.Close()
		client.Warn = func(message string) {
			if !slices.Contains(t.Warnings, message) {
				t.Warn("%s", message)
			}
		}
		result, err := run(cluster{t, client})
		if code := kube.Code(err); code != 0 {
			err = withKeys(err, "reason", http.StatusText(code))
		}
		return result, err
	}
}

// authSetting returns an option, or else the K8S_AUTH_ variable of its name or of an alias.
func (t *task) authSetting(option string, aliases ...string) string {
	if t.Has(option) {
		return value.Str(t.Args.Get(option))
	}
	for _, name := range append([]string{option}, aliases...) {
		if text := t.env.Get("K8S_AUTH_" + strings.ToUpper(name)); text != "" {
			return text
		}
	}
	return ""
}

func (t *task) clusterConfig() (config kube.Config, err error) {
	for _, name := range []string{"USERNAME", "PROXY_HEADERS_PROXY_BASIC_AUTH", "PROXY_HEADERS_BASIC_AUTH", "PROXY_HEADERS_USER_AGENT"} {
		if t.env.Get("K8S_AUTH_"+name) != "" {
			return config, fmt.Errorf("the variable K8S_AUTH_%s is not supported", name)
		}
	}
	host, token := t.authSetting("host"), t.authSetting("api_key")
	cert, key := t.authSetting("client_cert", "cert_file"), t.authSetting("client_key", "key_file")
	if host == "" || (token == "" && (cert == "" || key == "")) {
		if config, err = t.storedConfig(); err != nil {
			return config, err
		}
	}
	for _, file := range []struct {
		path string
		into *[]byte
	}{{t.authSetting("ca_cert", "ssl_ca_cert"), &config.CA}, {cert, &config.Cert}, {key, &config.Key}} {
		if file.path == "" {
			continue
		} else if *file.into, err = os.ReadFile(t.at(file.path)); err != nil {
			return config, err
		}
	}
	if verify := t.authSetting("validate_certs", "verify_ssl"); verify != "" {
		config.Insecure = slices.Contains([]string{"0", "false", "no"}, strings.ToLower(verify))
	}
	config.Env, config.Server, config.Token = t.env, cmp.Or(host, config.Server), cmp.Or(token, config.Token)
	config.NoProxy = cmp.Or(t.authSetting("no_proxy"), t.env.Get("no_proxy"), t.env.Get("NO_PROXY"))
	if config.Proxy = cmp.Or(t.authSetting("proxy"), config.Proxy); config.Proxy == "" {
		config.Proxy = cmp.Or(t.env.Get("https_proxy"), t.env.Get("HTTPS_PROXY"))
		config.NoProxy += ",localhost,127.0.0.0/8,::1"
	}
	config.AsUser = cmp.Or(t.authSetting("impersonate_user"), config.AsUser)
	if t.Has("impersonate_groups") {
		config.AsGroups = t.Strings("impersonate_groups")
	} else if groups := t.authSetting("impersonate_groups"); groups != "" {
		config.AsGroups = strings.FieldsFunc(groups, func(r rune) bool { return r == ',' })
	}
	return config, nil
}

// storedConfig returns what the kubeconfig says, or the pod that the agent runs in.
func (t *task) storedConfig() (config kube.Config, err error) {
	var found []kube.Kubeconfig
	context := t.authSetting("context")
	switch given := t.Args.Get("kubeconfig").(type) {
	case *value.Dict:
		found = []kube.Kubeconfig{{Contents: given, Dir: t.env.Dir}}
	case string, nil:
	default:
		return config, errors.New("kubeconfig must be a path or a dict")
	}
	for _, file := range kube.Dicts(t.Args, "_kubeconfigs") {
		parsed, err := kube.ParseKubeconfig([]byte(file.GetString("text")), file.GetString("path"))
		if err != nil {
			return config, err
		}
		found = append(found, parsed)
	}
	if found == nil {
		paths := t.authSetting("kubeconfig")
		if strings.Contains(paths, "\n") {
			return config, errors.New("kubeconfig must be a path or a dict; pass its text through from_yaml")
		} else if config, inCluster := kube.InCluster(t.env); inCluster && paths+context == "" {
			return config, nil
		}
		if found, err = kube.ReadKubeconfigs(cmp.Or(paths, t.env.Get("KUBECONFIG"), "~/.kube/config"), t.env); err != nil {
			return config, err
		}
	}
	return kube.SelectContext(found, context)
}

// BindNested checks a dict that is an option's value against the options that it may hold.
func BindNested(option string, given *value.Dict, options ...module.Option) (*value.Dict, error) {
	bound, err := (&module.Spec{Name: option, Options: options}).Bind(given.Copy())
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", option, err)
	}
	return bound, nil
}

func waitOptions() []module.Option {
	return []module.Option{
		{Name: "wait", Type: module.Bool, Default: false, Doc: "Wait until each object is ready."},
		{Name: "wait_condition", Type: module.Dict, Doc: "What ready means: a condition's `type`, `status` and `reason`."},
		{Name: "wait_timeout", Type: module.Int, Default: 120, Doc: "Seconds to wait for each."},
		{Name: "wait_sleep", Type: module.Int, Default: 5, Doc: "The most seconds between two looks."},
	}
}

// wait reads the waitOptions. It returns nil if the task does not wait.
func (c cluster) wait() (*kube.Wait, error) {
	condition, err := BindNested("wait_condition", c.Args.GetDict("wait_condition"), module.Option{Name: "type"}, module.Option{Name: "reason"},
		module.Option{Name: "status", Default: "True", Choices: []string{"True", "False", "Unknown"}})
	if err != nil || !c.Bool("wait") {
		return nil, err
	}
	return &kube.Wait{Timeout: c.seconds("wait_timeout"), Interval: c.seconds("wait_sleep"),
		Condition: kube.Condition{Type: condition.GetString("type"), Status: condition.GetString("status"), Reason: condition.GetString("reason")}}, nil
}

func (c cluster) selector(option string) string { return strings.Join(c.Strings(option), ",") }
