package modules

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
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
			appendHash(object)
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

// appendHash gives a ConfigMap or a Secret the suffix that kubectl's --append-hash made known.
func appendHash(object *value.Dict) {
	kind, metadata, key := object.GetString("kind"), object.GetDict("metadata"), "name"
	if kube.Name(object) == "" {
		key = "generateName"
	}
	if (kind != "ConfigMap" && kind != "Secret") || metadata.GetString(key) == "" {
		return
	}
	hashed := value.DictOf("data", "", "kind", kind, key, metadata.Get(key))
	if kind == "Secret" {
		hashed.Set("type", object.GetString("type"))
	}
	if data, found := object.Find("data"); found {
		sorted, _ := pyjson.Decode(pyjson.Show(data, 0))
		hashed.Set("data", sorted)
	}
	text, _ := pyjson.Encode(hashed, pyjson.Options{ItemSeparator: ",", KeySeparator: ":"}) // the object came from JSON
	digest := fmt.Sprintf("%.5x", sha256.Sum256([]byte(text)))
	metadata.Set(key, metadata.GetString(key)+"-"+strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t").Replace(digest))
}
