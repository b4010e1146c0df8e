package kube

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Config says where an API server is, and who is calling.
type Config struct {
	Server, ServerName string
	// CA, Cert and Key are PEM.
	CA, Cert, Key []byte
	Insecure      bool
	Token         string
	// Proxy is a URL. NoProxy lists, with commas, the hosts, domains and ranges that it is not for.
	Proxy, NoProxy string
	AsUser         string
	AsGroups       []string
	// Env is for a credential plugin.
	Env    process.Environment
	plugin *plugin
}

// Kubeconfig is the contents of one such file.
type Kubeconfig struct {
	Contents *value.Dict
	// Dir is where its relative paths start from.
	Dir string
}

// ParseKubeconfig reads the text of the kubeconfig at path, which may be empty.
func ParseKubeconfig(data []byte, path string) (Kubeconfig, error) {
	name := cmp.Or(path, "the kubeconfig")
	document, err := yaml.Decode(data)
	if err != nil {
		// No position goes with it, since the line that would be shown may hold a key.
		return Kubeconfig{}, fmt.Errorf("Invalid kube-config. %s is not YAML: %s", name, err.Error())
	}
	contents, _ := document.(*value.Dict)
	if contents.Len() == 0 {
		return Kubeconfig{}, fmt.Errorf("Invalid kube-config. %s has no settings", name)
	}
	return Kubeconfig{contents, filepath.Dir(path)}, nil
}

// ReadKubeconfigs reads those that exist of a list of files, as $KUBECONFIG spells it.
func ReadKubeconfigs(list string, env process.Environment) (found []Kubeconfig, err error) {
	for _, path := range filepath.SplitList(list) {
		if path == "" {
			continue
		}
		path = env.Resolve(env.ExpandHome(path))
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		one, err := ParseKubeconfig(data, path)
		if err != nil {
			return nil, err
		}
		found = append(found, one)
	}
	if found == nil {
		return nil, fmt.Errorf("Invalid kube-config file. No configuration found in %s", list)
	}
	return found, nil
}

// SelectContext returns the settings of a context, or of the current one if that is empty. Of two
// entries with one name, the first counts. Of two current contexts the last does, as in Python's client.
func SelectContext(files []Kubeconfig, context string) (config Config, err error) {
	current := ""
	for _, file := range files {
		current = cmp.Or(file.Contents.GetString("current-context"), current)
	}
	if context = cmp.Or(context, current); context == "" {
		return config, errors.New("Invalid kube-config file. It has no current-context, and no context was named")
	}
	chosen, err := findEntry(files, "context", context)
	if err != nil {
		return config, err
	}
	cluster, err := findEntry(files, "cluster", value.Str(chosen.Get("cluster")))
	if err != nil {
		return config, err
	}
	config = Config{
		Server: cluster.GetString("server"), ServerName: cluster.GetString("tls-server-name"),
		Insecure: cluster.Get("insecure-skip-tls-verify") == true, Proxy: cluster.GetString("proxy-url"),
	}
	if config.CA, err = cluster.pem("certificate-authority"); err != nil || !value.Truthy(chosen.Get("user")) {
		return config, err
	}
	user, err := findEntry(files, "user", value.Str(chosen.Get("user")))
	if err == nil {
		err = config.setUser(user)
	}
	return config, err
}

func (c *Config) setUser(user entry) (err error) {
	for _, key := range []string{"auth-provider", "as-uid", "as-user-extra"} {
		if value.Truthy(user.Get(key)) {
			return fmt.Errorf("a kubeconfig user's '%s' is not supported; use a certificate, a token or exec", key)
		}
	}
	if c.Cert, err = user.pem("client-certificate"); err != nil {
		return err
	}
	if c.Key, err = user.pem("client-key"); err != nil {
		return err
	}
	c.AsUser, c.AsGroups, c.Token = user.GetString("as"), value.Strings(user.Get("as-groups")), user.GetString("token")
	if c.Token == "" {
		token, err := user.file("tokenFile")
		if err != nil {
			return err
		}
		c.Token = strings.TrimSpace(string(token))
	}
	if settings := user.GetDict("exec"); settings != nil {
		c.plugin = &plugin{settings, user.dir}
	}
	if user.GetString("username") != "" && c.Token == "" && c.Cert == nil && c.plugin == nil {
		return errors.New("a kubeconfig user's 'username' is not supported; use a certificate, a token or exec")
	}
	return nil
}

// entry is a cluster, a user or a context.
type entry struct {
	*value.Dict
	dir string
}

func findEntry(files []Kubeconfig, kind, name string) (entry, error) {
	var known []string
	for _, file := range files {
		for _, item := range Dicts(file.Contents, kind+"s") {
			if known = append(known, value.Str(item.Get("name"))); known[len(known)-1] == name {
				return entry{item.GetDict(kind), file.Dir}, nil
			}
		}
	}
	return entry{}, fmt.Errorf("Invalid kube-config file. It has no %s named '%s', only: %s", kind, name, strings.Join(known, ", "))
}

func (e entry) pem(key string) ([]byte, error) {
	encoded := e.GetString(key + "-data")
	if encoded == "" {
		return e.file(key)
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	if err != nil {
		return nil, fmt.Errorf("Invalid kube-config file. %s-data is not base64", key)
	}
	return data, nil
}

func (e entry) file(key string) ([]byte, error) {
	path := e.GetString(key)
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.dir, path)
	}
	return os.ReadFile(path)
}

// InCluster returns the settings of the pod that this process runs in, if it does.
func InCluster(env process.Environment) (Config, bool) {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	host, port := env.Get("KUBERNETES_SERVICE_HOST"), env.Get("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return Config{}, false
	}
	token, tokenErr := os.ReadFile(account + "token")
	ca, caErr := os.ReadFile(account + "ca.crt")
	return Config{Server: "https://" + net.JoinHostPort(host, port), CA: ca, Token: strings.TrimSpace(string(token))}, tokenErr == nil && caErr == nil
}
