//go:build !nohttp

package modules

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// manifestLimit bounds a src, in bytes.
const manifestLimit = 64 << 20

// definitions returns the objects that a k8s task names.
func (c cluster) definitions() (objects []*value.Dict, err error) {
	var documents []*yaml.Node
	switch given := c.Args.Get("resource_definition"); {
	case value.Truthy(given):
		documents, err = inlineDocuments(given, "definition")
	case c.Str("src") != "":
		var text string
		if text, err = c.readManifest(c.Str("src")); err == nil {
			documents, err = kube.Documents(text, c.Str("src"))
		}
	default:
		documents = []*yaml.Node{yaml.NodeOf(&value.Dict{}, diag.Pos{})}
	}
	if err != nil {
		return nil, err
	}
	objects, err = kube.Objects(documents, kube.Defaults{APIVersion: c.Str("api_version"), Kind: c.Str("kind"),
		Namespace: c.Str("namespace"), Name: c.Str("name"), GenerateName: c.Str("generate_name")})
	if c.Bool("append_hash") {
		for _, object := range objects {
			if key, name := kube.HashedName(object); key != "" {
				object.GetDict("metadata").Set(key, name)
			}
		}
	}
	return objects, err
}

func inlineDocuments(given value.Value, option string) (documents []*yaml.Node, err error) {
	parts, isList := value.AsSlice(given)
	if !isList {
		parts = []value.Value{given}
	}
	for _, part := range parts {
		if text, isText := value.AsString(part); isText {
			more, err := kube.Documents(text, option)
			if err != nil {
				return nil, err
			}
			documents = append(documents, more...)
		} else if value.Truthy(part) {
			documents = append(documents, yaml.NodeOf(part, diag.Pos{}))
		}
	}
	return documents, nil
}

func (c cluster) readManifest(source string) (string, error) {
	if !strings.Contains(source, "://") {
		return files.Read(c.at(source), manifestLimit)
	}
	client := web.Client{Env: c.env, Timeout: 10 * time.Second, UseProxy: true, UseNetrc: true, Unzip: true}
	reply, err := client.Do(c.ctx, web.Request{Method: http.MethodGet, URL: source, Header: http.Header{"User-Agent": {defaultUserAgent}}})
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", source, statusMessage(reply))
	}
	text, err := io.ReadAll(io.LimitReader(reply.Body, manifestLimit+1))
	if len(text) > manifestLimit {
		return "", fmt.Errorf("%s is over the limit of %d MiB", source, manifestLimit>>20)
	}
	return string(text), err
}
