package supply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/diag"
)

var (
	imageLine        = regexp.MustCompile(`(?m)^[\s-]*image:\s*["']?([^\s"']+)`)
	unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9.-]`)
)

// listImages returns all that a cluster runs. downloaded gives the paths of its manifests.
func (c Cache) listImages(ctx context.Context, s *spec.Spec, downloaded map[string]string) (images []Image, err error) {
	add := func(use string, names ...string) {
		for _, given := range names {
			full, nameErr := fullName(s, given)
			if err = cmp.Or(err, nameErr); nameErr != nil || slices.ContainsFunc(images, func(image Image) bool { return image.Name == full }) {
				continue
			}
			stem := "images/" + unsafeInFileName.ReplaceAllString(full, "_")
			for slices.ContainsFunc(images, func(image Image) bool { return image.File == stem+".tar" }) { // a/b and a_b
				stem += "_"
			}
			images = append(images, Image{Name: full, Use: use, File: stem + ".tar"})
		}
	}
	own, err := c.kubernetesImages(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, image := range own {
		switch component, _, _ := strings.Cut(path.Base(image), ":"); component {
		case "pause", "kube-proxy", "coredns":
			add(ForAll, image)
		default:
			add(ForControlPlanes, image)
		}
	}
	network := s.Network.Manifest
	if d, isPinned := manifests(s)[s.Network.Plugin]; isPinned {
		network = downloaded[d.Name]
	}
	if network != "" {
		text, err := os.ReadFile(network)
		if err != nil {
			return nil, err
		}
		for _, match := range imageLine.FindAllSubmatch(text, -1) {
			add(ForAll, string(match[1]))
		}
	}
	for _, image := range wantedImages(s) {
		if image == PolicyImage || image == speakerImage {
			add(ForAll, image)
		} else {
			add(ForWorkloads, image)
		}
	}
	return images, err
}

// fullName spells a name as containerd does.
func fullName(s *spec.Spec, given string) (string, error) {
	tag, err := name.NewTag(given)
	if err != nil {
		return "", diag.Errorf(s.Pos("source", "images"), "'%s' is not an image with a tag", given).
			WithHint("write it as docker.io/library/nginx:1.29")
	}
	return strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1), nil
}

// kubernetesImages asks kubeadm, which alone knows the releases of etcd and CoreDNS that go with its own.
func (c Cache) kubernetesImages(ctx context.Context, s *spec.Spec) ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("making a bundle needs Linux, since it runs kubeadm")
	}
	kubeadm, err := c.fetch(ctx, Programs(s, runtime.GOARCH)[0])
	if err != nil {
		return nil, err
	}
	listing, err := exec.CommandContext(ctx, kubeadm, "config", "images", "list", "--kubernetes-version", "v"+s.Version.String()).Output()
	if err != nil {
		return nil, fmt.Errorf("kubeadm cannot list its images: %w", err)
	}
	return strings.Fields(string(listing)), nil
}

// pull returns the path of an archive that holds the image under its own name, wherever it came from.
func (c Cache) pull(ctx context.Context, image string, order Order) (string, error) {
	from := Relocate(image, order.Spec.Source.Registry)
	path, err := c.save(ctx, image, from, v1.Platform{OS: "linux", Architecture: order.Architecture})
	if err != nil {
		return "", diag.Errorf(diag.Pos{}, "cannot pull %s: %w", from, err).
			WithHint("'source: {registry: ...}' names a mirror; logins are read from Docker's config.json")
	}
	return path, nil
}

func (c Cache) save(ctx context.Context, image, from string, platform v1.Platform) (string, error) {
	source, err := name.NewTag(from)
	if err != nil {
		return "", err
	}
	found, err := remote.Image(source, remote.WithContext(ctx), remote.WithPlatform(platform),
		remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return "", err
	}
	config, configErr := found.ConfigFile()
	digest, err := found.Digest()
	if err = errors.Join(configErr, err); err != nil {
		return "", err
	} else if config.Architecture != platform.Architecture {
		return "", fmt.Errorf("it is for %s, not %s", config.Architecture, platform.Architecture)
	}
	path := filepath.Join(c.Dir, "images", unsafeInFileName.ReplaceAllString(image, "_")+"-"+digest.Hex[:16]+".tar")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	c.Progress("pulling " + from)
	return path, atomicfile.Stream(path, 0o644, func(file io.Writer) error { return writeImage(file, image, found, filepath.Dir(path)) })
}
