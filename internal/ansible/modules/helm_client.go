//go:build !nohttp

package modules

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func helmProgramOption() module.Option {
	return module.Option{Name: "binary_path", Type: module.Path, Doc: "The helm program, if not the one on PATH."}
}

func helmOptions(own ...module.Option) []module.Option {
	return append(helmClusterOptions(own...), offByDefault("insecure_skip_tls_verify", "Do not check the chart repository's certificate.", "skip_tls_certs_check"))
}

func helmClusterOptions(own ...module.Option) []module.Option {
	return append(own, []module.Option{
		helmProgramOption(),
		{Name: "context", Aliases: []string{"kube_context"}, Doc: "The kubeconfig's context, or else $K8S_AUTH_CONTEXT."},
		{Name: "kubeconfig", Aliases: []string{"kubeconfig_path"}, Type: module.Raw, SecretIfDict: true, Doc: "A kubeconfig's path or contents, or else $K8S_AUTH_KUBECONFIG."},
		{Name: "host", Doc: "The API server's URL, or else $K8S_AUTH_HOST."},
		{Name: "ca_cert", Aliases: []string{"ssl_ca_cert"}, Type: module.Path, Doc: "The server's CA, or else $K8S_AUTH_SSL_CA_CERT."},
		{Name: "validate_certs", Aliases: []string{"verify_ssl"}, Type: module.Bool, Doc: "Check the server's certificate, unless $K8S_AUTH_VERIFY_SSL says not to."},
		{Name: "api_key", Secret: true, Doc: "A bearer token, or else $K8S_AUTH_API_KEY."},
	}...)
}

// helm runs the host's helm against the cluster that a task names.
type helm struct {
	*task
	program string
	// scratch is a private folder for the files that helm must be given.
	scratch scratch.Folder
}

func withHelm(run func(*helm) (*value.Dict, error)) runFunc {
	return func(t *task) (_ *value.Dict, err error) {
		h := &helm{task: t, program: t.Str("binary_path")}
		if h.program == "" {
			if h.program, err = t.tool("helm"); err != nil {
				return nil, err
			}
		}
		if h.scratch, err = scratch.NewFolder(t.env.TempDir()); err != nil {
			return nil, err
		}
		defer h.scratch.Discard()
		if err := h.aim(); err != nil {
			return nil, err
		}
		return run(h)
	}
}

var helmVersionPattern = regexp.MustCompile(`Version:"v((\d+)\.(\d+)[^"]*)"`)

// aim points helm at the cluster through its environment, which keeps the token out of the process list.
func (h *helm) aim() error {
	setting := func(option, variable string) string { return cmp.Or(h.Str(option), h.env.Get("K8S_AUTH_"+variable)) }
	kubeconfig := h.env.ExpandHome(setting("kubeconfig", "KUBECONFIG"))
	if contents := h.Args.GetDict("kubeconfig"); contents.Len() > 0 {
		var err error
		if kubeconfig, err = h.save("kubeconfig", contents); err != nil {
			return err
		}
	} else if _, err := os.Stat(h.at(kubeconfig)); kubeconfig != "" && err != nil {
		return err
	}
	verify, isSet := module.ToBool(h.env.Get("K8S_AUTH_VERIFY_SSL"))
	if h.Has("validate_certs") {
		verify, isSet = h.Bool("validate_certs"), true
	}
	insecure := map[bool]string{true: "true"}[isSet && !verify]
	for variable, text := range map[string]string{
		"KUBECONFIG": kubeconfig, "HELM_KUBECONTEXT": setting("context", "CONTEXT"), "HELM_NAMESPACE": h.Str("release_namespace"),
		"HELM_KUBETOKEN": setting("api_key", "API_KEY"), "HELM_KUBEAPISERVER": setting("host", "HOST"),
		"HELM_KUBECAFILE": setting("ca_cert", "SSL_CA_CERT"), "HELM_KUBEINSECURE_SKIP_TLS_VERIFY": insecure,
	} {
		if text != "" {
			h.env = h.env.With(variable + "=" + text)
		}
	}
	said, err := h.env.Run(h.ctx, h.program, "version")
	version := helmVersionPattern.FindStringSubmatch(said.Stdout)
	if err != nil || version == nil {
		return cmp.Or(err, fmt.Errorf("Unable to determine Helm version"))
	} else if version[2] != "3" {
		return fmt.Errorf("Helm version must be >=3.0.0,<4.0.0, current version is %s", version[1])
	}
	// An older helm would pass over these two variables without a word.
	if minor, _ := strconv.Atoi(version[3]); minor < 10 && insecure+setting("ca_cert", "SSL_CA_CERT") != "" {
		return fmt.Errorf("ca_cert and validate_certs need Helm 3.10 or later, and this is %s", version[1])
	}
	return nil
}

func (h *helm) save(name string, contents *value.Dict) (string, error) {
	text, err := yaml.Dump(contents, yaml.DumpOptions{})
	if err != nil {
		return "", err
	}
	return h.scratch.Save(name, 0o600, files.FromText(text))
}

func (h *helm) commandLine(args []string) string {
	return strings.Join(slices.Concat([]string{h.program}, args), " ")
}

func (h *helm) run(input string, args ...string) (process.Result, error) {
	ran, err := h.env.RunWithInput(h.ctx, input, append([]string{h.program}, args...)...)
	if err == nil && ran.Code != 0 {
		err = withKeys(fmt.Errorf("Failure when executing Helm command. Exited %d.\nstdout: %s\nstderr: %s", ran.Code, ran.Stdout, ran.Stderr),
			"stdout", ran.Stdout, "stderr", ran.Stderr, "command", h.commandLine(args))
	}
	return ran, err
}

// change runs a command that changes the cluster, a chart's folder or helm's repositories.
func (h *helm) change(input string, args ...string) (process.Result, error) {
	return change.Produce(h.ctx, change.Program(append([]string{h.program}, args...)...), func() (process.Result, error) {
		return h.run(input, args...)
	})
}

func (h *helm) read(args ...string) (value.Value, error) {
	ran, err := h.run("", args...)
	if err != nil {
		return nil, err
	}
	return yaml.Decode([]byte(ran.Stdout))
}

// switches returns the flag of each pair of an option and a flag whose option is on. A flag that
// ends in "=" takes the option's value.
func (h *helm) switches(pairs ...string) (args []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if strings.HasSuffix(pair[1], "=") && h.Has(pair[0]) {
			args = append(args, pair[1]+value.Str(h.Args.Get(pair[0])))
		} else if h.Bool(pair[0]) {
			args = append(args, pair[1])
		}
	}
	return args
}

func named(listing value.Value, name string) *value.Dict {
	items, _ := value.AsSlice(listing)
	for _, item := range items {
		if entry, _ := item.(*value.Dict); value.Str(entry.Get("name")) == name {
			return entry
		}
	}
	return nil
}
