package grains

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

// machine has the grains about how the host boots, its disks and its gateways.
func machine(ctx context.Context, h facts.Host) *value.Dict {
	_, isTransactional := h.Env.FindTool("transactional-update")
	found := value.DictOf("kernelparams", kernelParameters(h), "ps", "ps -efHww", "transactional", isTransactional,
		"efi", files.Exists(h.Root+"/sys/firmware/efi"), "efi-secure-boot", hasSecureBoot(h))
	found.Update(disks(h))
	found.Update(gateways(ctx, h))
	return found
}

func kernelParameters(h facts.Host) *value.List {
	parameters := value.NewList()
	words, _ := shellwords.Split(h.Read("/proc/cmdline")) // a line that cannot be split has no parameters
	for _, word := range words {
		if name, setting, hasValue := strings.Cut(word, "="); hasValue {
			parameters.Append(value.Tuple{name, setting})
		} else {
			parameters.Append(value.Tuple{name, nil})
		}
	}
	return parameters
}

func hasSecureBoot(h facts.Host) bool {
	return slices.ContainsFunc(files.Glob("/", h.Root+"/sys/firmware/efi/efivars/SecureBoot-*"), func(path string) bool {
		variable, _ := os.ReadFile(path) // what cannot be read is off
		return strings.HasSuffix(string(variable), "\x01")
	})
}

func disks(h facts.Host) *value.Dict {
	all, solid := []string{}, []string{}
	entries, _ := os.ReadDir(h.Root + "/sys/block") // a container may have none
	for _, entry := range entries {
		path := "/sys/block/" + entry.Name()
		if strings.Contains(files.RealPath(h.Root+path), "/virtual/") {
			continue
		}
		if all = append(all, entry.Name()); h.Read(path+"/queue/rotational") == "0" {
			solid = append(solid, entry.Name())
		}
	}
	return value.DictOf("disks", all, "ssds", solid)
}

// gateways gives an address, or True for a default route without one, or False.
func gateways(ctx context.Context, h facts.Host) *value.Dict {
	if _, hasIP := h.Env.FindTool("ip"); !hasIP {
		return nil
	}
	found := value.DictOf("ip_gw", false, "ip4_gw", false, "ip6_gw", false)
	for _, version := range []string{"4", "6"} {
		routes, _ := h.Output(ctx, "ip", "-"+version, "route", "show", "default")
		words := strings.Fields(routes)
		if len(words) == 0 {
			continue
		}
		found.Update(value.DictOf("ip_gw", true, "ip"+version+"_gw", true))
		if len(words) > 2 && words[1] == "via" {
			found.Set("ip"+version+"_gw", words[2])
		}
	}
	return found
}
