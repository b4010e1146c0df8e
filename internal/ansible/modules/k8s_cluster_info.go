//go:build !nohttp

package modules

import (
	"cmp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sClusterInfoModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_cluster_info", Collection: kubernetesCollection, Group: "k8s", Summary: "Read a cluster's version and APIs.", CheckMode: true,
		Traits:  trait.Probe,
		Options: clusterOptions(module.Option{Name: "invalidate_cache", Type: module.Bool, Default: true, Doc: "Has no effect: nothing is cached."}),
	}, withCluster(runK8sClusterInfo))
}

func runK8sClusterInfo(c cluster) (*value.Dict, error) {
	version, err := c.Version(c.ctx)
	if err != nil {
		return nil, err
	}
	offered, err := c.APIs(c.ctx)
	if err != nil {
		return nil, err
	}
	apis := &value.Dict{}
	for _, api := range offered {
		kinds := &value.Dict{}
		for _, r := range api.Resources {
			if strings.Contains(r.GetString("name"), "/") {
				continue
			}
			kinds.Set(r.Get("kind"), value.DictOf(
				"categories", cmp.Or[value.Value](r.Get("categories"), value.NewList()), "name", r.Get("name"), "namespaced", r.Get("namespaced"),
				"preferred", api.IsPreferred, "short_names", cmp.Or[value.Value](r.Get("shortNames"), value.NewList()),
				"singular_name", cmp.Or(r.GetString("singularName"), strings.ToLower(r.GetString("kind"))),
			))
		}
		if kinds.Len() > 0 {
			apis.Set(api.Version, kinds)
		}
	}
	server, isVerified := c.Server()
	connection := value.DictOf("cert_file", c.Args.Get("client_cert"), "host", server, "password", nil, "proxy", c.Args.Get("proxy"),
		"ssl_ca_cert", c.Args.Get("ca_cert"), "username", nil, "verify_ssl", isVerified)
	return value.DictOf("changed", false, "apis", apis, "connection", connection,
		"version", value.DictOf("client", "slipway", "server", value.DictOf("kubernetes", version))), nil
}
