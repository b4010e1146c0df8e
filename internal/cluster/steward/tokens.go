package steward

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	// poolsGroup may ask for a node's certificate, which only a steward approves.
	poolsGroup    = "system:bootstrappers:slipway-pools"
	tokenLifetime = time.Hour
	tokenType     = "bootstrap.kubernetes.io/token"
)

func poolGroup(pool string) string { return poolsGroup + ":" + pool }

func secrets() kube.Resource {
	return kube.Resource{APIVersion: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}
}

func dataOf(secret *value.Dict, key string) string {
	text, _ := base64.StdEncoding.DecodeString(kube.Text(secret, "data", key)) // the server wrote it
	return string(text)
}

// renewTokens keeps a bootstrap token, which ends within the hour, for each Secret that records a pool.
func (r *round) renewTokens(ctx context.Context) error {
	all, err := r.List(ctx, secrets(), kube.Query{Namespace: "kube-system", Labels: poolLabel})
	if err != nil {
		return err
	}
	ends := map[string]time.Time{}
	for _, secret := range all {
		ends[kube.Name(secret)], _ = time.Parse(time.RFC3339, dataOf(secret, "expiration")) // one with no end is renewed, and so gets one
	}
	for _, record := range all {
		token := tokenFor(record, r.now.Add(tokenLifetime))
		if record.GetString("type") == tokenType || ends[kube.Name(token)].After(r.now.Add(tokenLifetime/2)) {
			continue
		}
		_, applyErr := r.Apply(ctx, []*value.Dict{token}, kube.Options{Manager: "slipway-steward", Force: true})
		err = errors.Join(err, applyErr)
	}
	return err
}

func tokenFor(record *value.Dict, end time.Time) *value.Dict {
	pool, data := kube.Text(record, "metadata", "labels", poolLabel), &value.Dict{}
	for key, text := range map[string]string{
		"token-id": dataOf(record, "token-id"), "token-secret": dataOf(record, "token-secret"), "expiration": end.UTC().Format(time.RFC3339),
		"usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true", "auth-extra-groups": poolsGroup + "," + poolGroup(pool),
	} {
		data.Set(key, base64.StdEncoding.EncodeToString([]byte(text)))
	}
	// With the record as its owner, the token goes as soon as the pool does.
	owner := value.DictOf("apiVersion", "v1", "kind", "Secret", "name", kube.Name(record), "uid", kube.Text(record, "metadata", "uid"))
	metadata := value.DictOf("name", "bootstrap-token-"+dataOf(record, "token-id"), "namespace", "kube-system",
		"labels", value.DictOf(poolLabel, pool), "annotations", kube.Field(record, "metadata", "annotations"),
		"ownerReferences", value.NewList(owner))
	return value.DictOf("apiVersion", "v1", "kind", "Secret", "type", tokenType, "metadata", metadata, "data", data)
}
