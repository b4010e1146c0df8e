package cluster

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Kubeconfig writes the administrator's login. Without a path, it goes beside the cluster's file.
func (s *Session) Kubeconfig(ctx context.Context, path string) error {
	p, err := s.read(ctx)
	if err != nil {
		return err
	}
	return s.saveKubeconfig(ctx, p, path)
}

// fileStem keeps a rehearsal's files apart from the real cluster's.
func (s *Session) fileStem() string {
	if s.Lab != nil {
		return "lab"
	}
	return s.Spec.Name
}

// holdsAnother reports whether replacing a file with this login would lose something, such as other clusters' logins.
func holdsAnother(path, login string) (bool, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	return soleAuthority(data) != soleAuthority([]byte(login)), nil
}

// soleAuthority tells one cluster from another of the same name. It is empty unless the kubeconfig has one cluster.
func soleAuthority(kubeconfig []byte) string {
	document, _ := yaml.Parse(kubeconfig, "", yaml.Dialect{}) // what is no YAML has no cluster
	clusters := document.Get("clusters")
	if !clusters.IsList() || len(clusters.Items) != 1 {
		return ""
	}
	fields, _ := cmp.Or(clusters.Items[0].Get("cluster"), &yaml.Node{}).Value.(*value.Dict)
	return fields.GetString("certificate-authority-data")
}

// placeForLogin refuses a named file that holds something else. From the usual place, it moves such a file aside.
func (s *Session) placeForLogin(named, login string) (string, error) {
	path := cmp.Or(named, filepath.Join(s.Spec.Dir, s.fileStem()+".kubeconfig"))
	isTaken, err := holdsAnother(path, login)
	switch {
	case err != nil:
		return "", err
	case isTaken && named != "":
		return "", diag.Errorf(diag.Pos{}, "%s holds something other than this cluster's login", path).
			WithHint("write a new file, and list both in $KUBECONFIG")
	case isTaken && s.Lab == nil:
		aside := filepath.Join(s.Spec.Dir, s.fileStem()+time.Now().UTC().Format("-before-20060102-150405")+".kubeconfig")
		if err := os.Rename(path, aside); err != nil {
			return "", err
		}
		s.Console.Warn(fmt.Sprintf("%s held another cluster's login, which is now in %s", path, aside))
	}
	return path, s.keepOutOfGit(path)
}

func (s *Session) saveKubeconfig(ctx context.Context, p *plan.Plan, path string) error {
	s.setGroups(map[string][]string{"first": {p.First}})
	if err := s.play(ctx, "kubeconfig.yml", nil, failuresOnly{s.Progress}); err != nil {
		return err
	}
	original, err := base64.StdEncoding.DecodeString(s.result(p.First, "kubeconfig").GetString("content"))
	if err != nil {
		return err
	}
	text, err := plainLogin(original, s.Spec.Name, p.API.Endpoint())
	if err != nil {
		return fmt.Errorf("%s: /etc/kubernetes/admin.conf: %w", p.First, err)
	}
	if path, err = s.placeForLogin(path, text); err != nil {
		return err
	}
	return s.writeLogin(path, text)
}

func (s *Session) writeLogin(path, text string) error {
	err := atomicfile.Stream(path, 0o600, func(file io.Writer) error {
		_, err := io.WriteString(file, text)
		return err
	})
	if err == nil {
		s.KubeconfigFile = path
	}
	return err
}

// plainLogin takes only the certificates and the key from a host's kubeconfig, which could also name a program to run.
func plainLogin(original []byte, name, endpoint string) (string, error) {
	document, _ := yaml.Parse(original, "", yaml.Dialect{}) // its error might quote the key
	data := func(list, kind, key string) string {
		if entries := document.Get(list); entries.IsList() && len(entries.Items) > 0 {
			fields, _ := cmp.Or(entries.Items[0].Get(kind), &yaml.Node{}).Value.(*value.Dict)
			return fields.GetString(key + "-data")
		}
		return ""
	}
	authority := data("clusters", "cluster", "certificate-authority")
	certificate, key := data("users", "user", "client-certificate"), data("users", "user", "client-key")
	if authority == "" || certificate == "" || key == "" {
		return "", errors.New("it lacks a certificate or a key")
	}
	return loginText(name, endpoint, name+"-admin", authority, certificate, key)
}

// loginText is a kubeconfig with one context. The certificates and the key are in base64.
func loginText(name, endpoint, user, authority, certificate, key string) (string, error) {
	one := func(name, kind string, pairs ...any) *value.List {
		return value.NewList(value.DictOf("name", name, kind, value.DictOf(pairs...)))
	}
	return yaml.Dump(value.DictOf("apiVersion", "v1", "kind", "Config", "current-context", name,
		"clusters", one(name, "cluster", "server", "https://"+endpoint, "certificate-authority-data", authority),
		"users", one(user, "user", "client-certificate-data", certificate, "client-key-data", key),
		"contexts", one(name, "context", "cluster", name, "user", user),
	), yaml.DumpOptions{KeepOrder: true})
}
