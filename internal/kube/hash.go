package kube

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// HashedName returns the name of a ConfigMap or a Secret with the suffix that kubectl's --append-hash made known.
// key is the field of the metadata that it stands for. Both are empty for any other object.
func HashedName(object *value.Dict) (key, name string) {
	kind, metadata, key := object.GetString("kind"), object.GetDict("metadata"), "name"
	if Name(object) == "" {
		key = "generateName"
	}
	if (kind != "ConfigMap" && kind != "Secret") || metadata.GetString(key) == "" {
		return "", ""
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
	return key, metadata.GetString(key) + "-" + strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t").Replace(digest)
}
