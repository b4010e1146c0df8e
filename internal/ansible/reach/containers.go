package reach

import (
	"cmp"
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/value"
)

// This file has the connections that reach a host through a program on the controller.

// secretFile is the path of an Exec's secret, within a line for the shell.
const secretFile = `"$` + transport.SecretFileVariable + `"`

// commandLine collects the words of a transport.Exec's line, each quoted for the shell.
type commandLine []string

func (l *commandLine) add(words ...string) {
	for _, word := range words {
		*l = append(*l, shellwords.Quote(word))
	}
}

// addFlag adds a flag, unless its value is empty.
func (l *commandLine) addFlag(flag, text string) {
	if text != "" {
		l.add(flag + "=" + text)
	}
}

func (l commandLine) String() string { return "exec " + strings.Join(l, " ") }

// programTarget returns the target of one of the connections docker, podman, kubectl and chroot, by any of its names.
func (inv *Inventory) programTarget(connection, name string, c Vars) remote.Target {
	kind := connection[strings.LastIndexByte(connection, '.')+1:]
	login := inv.sshTarget(name, c)
	target := remote.Target{Name: name, Address: login.Address, Timeout: login.Timeout, TempDir: login.TempDir}
	switch kind {
	case "docker":
		target.User = cmp.Or(inv.text(c, "ansible_docker_user"), login.User)
		inv.throughDocker(&target, c)
	case "podman":
		target.User = login.User
		inv.throughPodman(&target, c)
	case "kubectl":
		inv.throughKubectl(&target, c)
	default:
		inv.throughChroot(&target, c)
	}
	if strings.HasPrefix(target.Address, "-") {
		c.Note(diag.Errorf(diag.Pos{}, "'%s' is not a name that %s can reach", target.Address, kind))
	}
	return target
}

func (inv *Inventory) throughDocker(t *remote.Target, c Vars) {
	t.Connection, t.Address = "community.docker.docker", cmp.Or(inv.text(c, "ansible_docker_host"), t.Address)
	line := commandLine{"docker"}
	line.add(strings.Fields(inv.text(c, "ansible_docker_extra_args docker_connection.extra_cli_args"))...)
	line.add("exec", "-i")
	line.addFlag("--user", t.User)
	line.addFlag("--workdir", inv.text(c, "ansible_docker_working_dir $ANSIBLE_DOCKER_WORKING_DIR docker_connection.working_dir"))
	if on, _ := module.ToBool(inv.option(c, "ansible_docker_privileged $ANSIBLE_DOCKER_PRIVILEGED docker_connection.privileged")); on {
		line.add("--privileged")
	}
	if t.Exec.Secret = inv.environment(c, "ansible_docker_extra_env", "\n"); t.Exec.Secret != "" {
		line = append(line, "--env-file", secretFile)
	}
	line.add(t.Address)
	t.Exec.Line = line.String()
}

func (inv *Inventory) throughPodman(t *remote.Target, c Vars) {
	t.Connection, t.Address = "containers.podman.podman", cmp.Or(inv.text(c, "ansible_podman_host"), t.Address)
	if method := inv.text(c, "ansible_podman_privilege_escalation"); method == "sudo" || method == "su" {
		c.Note(diag.Errorf(diag.Pos{}, "ansible_podman_privilege_escalation is not supported").WithHint("use become"))
	}
	if limit := inv.text(c, "ansible_podman_timeout $ANSIBLE_PODMAN_TIMEOUT defaults.podman_timeout"); limit != "" && limit != "0" {
		c.Note(diag.Errorf(diag.Pos{}, "ansible_podman_timeout is not supported").WithHint("use the keyword timeout"))
	}
	extra, err := shellwords.Split(inv.text(c, "ansible_podman_extra_args $ANSIBLE_PODMAN_EXTRA_ARGS defaults.podman_extra_args"))
	c.Note(err)
	var line commandLine
	line.add(cmp.Or(inv.text(c, "ansible_podman_executable $ANSIBLE_PODMAN_EXECUTABLE defaults.podman_executable"), "podman"))
	line.add(extra...)
	line.add("exec", "-i")
	line.addFlag("--user", t.User)
	line.addFlag("--workdir", inv.text(c, "ansible_podman_working_directory"))
	if t.Exec.Secret = inv.environment(c, "ansible_podman_extra_env", "\n"); t.Exec.Secret != "" {
		line = append(line, "--env-file", secretFile)
	}
	line.add(t.Address)
	t.Exec.Line = line.String()
}

// environment returns the entries of a dictionary as NAME=value, each followed by end.
func (inv *Inventory) environment(c Vars, variable, end string) string {
	given := c.setting(variable)
	entries, isDict := given.(*value.Dict)
	if !isDict && value.Truthy(given) {
		c.Invalid(variable, value.TypeName(given), diag.Pos{}, "dictionary")
	}
	var text strings.Builder
	for name, v := range entries.All() {
		entry := value.Str(name) + "=" + value.Str(v)
		if strings.Contains(entry, end) {
			c.Note(diag.Errorf(diag.Pos{}, "%s in %s has more than one line, which is not supported", value.Str(name), variable).
				WithHint("use the keyword environment"))
		}
		text.WriteString(entry + end)
	}
	return text.String()
}

func (inv *Inventory) throughChroot(t *remote.Target, c Vars) {
	t.Connection, t.User = "community.general.chroot", "root"
	skipsCheck, _ := module.ToBool(inv.option(c, "ansible_chroot_disable_root_check $ANSIBLE_CHROOT_DISABLE_ROOT_CHECK chroot_connection.disable_root_check"))
	if !skipsCheck && os.Geteuid() != 0 {
		c.Note(diag.Errorf(diag.Pos{}, "chroot connection requires running as root").WithHint("disable_root_check turns this check off"))
	}
	var line commandLine
	line.add(cmp.Or(inv.text(c, "ansible_chroot_exe $ANSIBLE_CHROOT_EXE chroot_connection.exe"), "chroot"), t.Address)
	t.Exec = transport.Exec{Line: line.String(), Shell: inv.text(c, "ansible_executable $ANSIBLE_EXECUTABLE defaults.executable"), PassesTerminal: true}
}

func (inv *Inventory) throughKubectl(t *remote.Target, c Vars) {
	t.Connection, t.Address = "kubernetes.core.kubectl", cmp.Or(inv.text(c, "ansible_kubectl_pod $K8S_AUTH_POD"), t.Address)
	line := commandLine{"kubectl"}
	for _, pair := range [][2]string{
		{"--namespace", "ansible_kubectl_namespace $K8S_AUTH_NAMESPACE"},
		{"--context", "ansible_kubectl_context $K8S_AUTH_CONTEXT"},
		{"--server", "ansible_kubectl_server ansible_kubectl_host $K8S_AUTH_SERVER $K8S_AUTH_HOST"},
		{"--client-certificate", "ansible_kubectl_client_cert ansible_kubectl_cert_file $K8S_AUTH_CERT_FILE"},
		{"--client-key", "ansible_kubectl_client_key ansible_kubectl_key_file $K8S_AUTH_KEY_FILE"},
		{"--certificate-authority", "ansible_kubectl_ca_cert ansible_kubectl_ssl_ca_cert $K8S_AUTH_SSL_CA_CERT"},
	} {
		line.addFlag(pair[0], inv.text(c, pair[1]))
	}
	if verifies := inv.text(c, "ansible_kubectl_validate_certs ansible_kubectl_verify_ssl $K8S_AUTH_VERIFY_SSL"); verifies != "" {
		on, isValid := module.ToBool(verifies)
		if !isValid {
			c.Invalid("ansible_kubectl_validate_certs", verifies, diag.Pos{}, "boolean")
		}
		line.addFlag("--insecure-skip-tls-verify", strings.ToLower(value.Str(!on)))
	}
	prefix := inv.addKubeconfig(&line, &t.Exec, c)
	line.add(strings.Fields(inv.text(c, "ansible_kubectl_extra_args $K8S_AUTH_EXTRA_ARGS"))...)
	line.add("exec", "-i", t.Address)
	line.addFlag("--container", inv.text(c, "ansible_kubectl_container $K8S_AUTH_CONTAINER"))
	line.add("--")
	t.Exec.Line, t.Exec.Env = prefix+line.String(), inv.environment(c, "ansible_kubectl_local_env_vars", "\x00")
}

// addKubeconfig passes on the kubeconfig and the credentials. A token or password goes into a kubeconfig of its own, as a user that
// takes the place of the context's. It returns what must come before the line.
func (inv *Inventory) addKubeconfig(line *commandLine, e *transport.Exec, c Vars) (prefix string) {
	given := inv.option(c, "ansible_kubectl_config ansible_kubectl_kubeconfig $K8S_AUTH_KUBECONFIG")
	user := &value.Dict{}
	for _, pair := range [][2]string{
		{"token", "ansible_kubectl_api_key ansible_kubectl_token $K8S_AUTH_API_KEY $K8S_AUTH_TOKEN"},
		{"username", "ansible_kubectl_user ansible_kubectl_username $K8S_AUTH_USERNAME"},
		{"password", "ansible_kubectl_password $K8S_AUTH_PASSWORD"},
	} {
		if text := inv.text(c, pair[1]); text != "" {
			user.Set(pair[0], text)
		}
	}
	inline, isInline := given.(*value.Dict)
	file, _ := value.AsString(given)
	if !isInline && user.Len() == 0 {
		line.addFlag("--kubeconfig", file)
		return ""
	}
	config := value.DictOf("apiVersion", "v1", "kind", "Config")
	config.Update(inline.Copy())
	if user.Len() > 0 {
		const name = "slipway-connection"
		users, _ := value.AsSlice(config.Get("users"))
		config.Set("users", value.NewList(append([]value.Value{value.DictOf("name", name, "user", user)}, users...)...))
		line.addFlag("--user", name)
	}
	e.Secret = pyjson.Show(config, 0)
	others := `:"${KUBECONFIG:-$HOME/.kube/config}"`
	if isInline {
		others = ""
	} else if file != "" {
		others = ":" + shellwords.Quote(file)
	}
	return "export KUBECONFIG=" + secretFile + others + "; "
}
