// Package staticpod prepares the manifests that a kubelet runs from a folder, and waits for their pods.
package staticpod

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// The annotations by which a running pod is recognised. The kubelet adds the node's name to a pod's own.
const (
	nameAnnotation = "slipway/static-pod"
	hashAnnotation = "slipway/config-hash"
)

// manifestLimit is the kubelet's own, in bytes.
const manifestLimit = 10 << 20

var namePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?$`)

// CheckName refuses what is no pod's name, and so also what is no safe file name.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("'%s' is not a pod's name, which has lower-case letters, digits, dots and dashes", name)
	}
	return nil
}

// Check finds the usual mistakes for which a kubelet passes over a manifest, with a word only in its log.
func Check(pod *value.Dict) error {
	if pod.GetString("kind") != "Pod" || pod.GetString("apiVersion") != "v1" {
		return fmt.Errorf("a static pod is a v1 Pod, not a %s %s", pod.GetString("apiVersion"), pod.GetString("kind"))
	}
	for _, section := range []string{"labels", "annotations"} {
		for key, v := range pod.GetDict("metadata").GetDict(section).All() {
			if _, isText := v.(string); !isText {
				return fmt.Errorf("%s: the value of '%s' must be text, not %s; put it in quotes", section, key, value.Repr(v))
			}
		}
	}
	if kube.Dicts(pod, "spec", "containers") == nil {
		return errors.New("the pod's spec has no containers")
	}
	for _, container := range slices.Concat(kube.Dicts(pod, "spec", "initContainers"), kube.Dicts(pod, "spec", "containers")) {
		if container.GetString("name") == "" || container.GetString("image") == "" {
			return errors.New("each of the pod's containers needs a name and an image")
		}
		command, _ := value.AsSlice(container.Get("command"))
		args, _ := value.AsSlice(container.Get("args"))
		words := slices.Concat(command, args)
		for _, variable := range kube.Dicts(container, "env") {
			words = append(words, variable.Get("value"))
		}
		for _, word := range words {
			if _, isText := word.(string); !isText && word != nil {
				return fmt.Errorf("container '%s': %s in its command, args or env must be text; put it in quotes", container.GetString("name"), value.Repr(word))
			}
		}
	}
	for _, volume := range kube.Dicts(pod, "spec", "volumes") {
		for _, source := range []string{"configMap", "secret", "persistentVolumeClaim"} {
			if volume.Has(source) {
				return fmt.Errorf("volume '%s': a static pod cannot use a %s; write a file, and mount it as a hostPath", volume.GetString("name"), source)
			}
		}
	}
	return nil
}

// Read returns what a manifest defines, or nil.
func Read(path string) *value.Dict {
	text, _ := files.Read(path, manifestLimit)
	parsed, _ := yaml.Decode([]byte(text))
	pod, _ := parsed.(*value.Dict)
	return pod
}

// CheckUnique refuses a pod that another file beside path defines too, since the kubelet would run either.
func CheckUnique(path string, pod *value.Dict) error {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		other := filepath.Join(filepath.Dir(path), entry.Name())
		if info, _ := files.Stat(other); !info.IsRegular() || strings.HasPrefix(entry.Name(), ".") || entry.Name() == filepath.Base(path) {
			continue
		}
		if rival := Read(other); kube.Name(rival) == kube.Name(pod) && namespaceOf(rival) == namespaceOf(pod) {
			return fmt.Errorf("%s defines the pod '%s' too; remove that file, or give it as the path", other, kube.Name(pod))
		}
	}
	return nil
}

func namespaceOf(pod *value.Dict) string { return cmp.Or(kube.Namespace(pod), "default") }

// Inputs holds a description of each file that a pod depends on, by its path.
type Inputs map[string]string

// Declare adds a file by what it will be, so that the hash is known before anything is written.
func (in Inputs) Declare(path, contents, attributes string) {
	in[filepath.Clean(path)] = fmt.Sprintf("%x %s", sha256.Sum256([]byte(contents)), attributes)
}

// Watch adds a file as it is, or every file below a folder. Those that were declared stay as declared.
func (in Inputs) Watch(ctx context.Context, path string) error {
	path = filepath.Clean(path)
	add := func(path string, _ *files.Info) error {
		info, _ := files.Stat(path)
		if _, known := in[path]; known || !info.IsRegular() {
			return nil
		}
		sum, err := files.Checksum(path, "sha256")
		in[path] = fmt.Sprintf("%s %o %d %d", sum, info.Permissions(), info.Uid, info.Gid)
		return err
	}
	info, err := files.Stat(path)
	if info.IsDir() {
		return files.Walk(ctx, path, true, add)
	} else if err == nil {
		return add(path, info)
	}
	for declared := range in {
		if strings.HasPrefix(declared+"/", path+"/") {
			return nil
		}
	}
	return err
}

// Stamp annotates pod with a hash of itself and its inputs, and returns that and the manifest's text.
func Stamp(pod *value.Dict, in Inputs) (hash, text string, err error) {
	annotations := kube.Section(pod.GetDict("metadata"), "annotations")
	annotations.Set(nameAnnotation, kube.Name(pod))
	annotations.Delete(hashAnnotation)
	// Both print their keys in order.
	hash = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\n%q", pyjson.Show(pod, 0), map[string]string(in))))
	annotations.Set(hashAnnotation, hash)
	text, err = yaml.Dump(pod, yaml.DumpOptions{Width: -1, NoAliases: true, Represent: quoteAmbiguous})
	return hash, text, err
}

var ambiguous = regexp.MustCompile(`^([yYnN]|[-+.]?[0-9][0-9a-fA-FxXoO_.+-]*)$`)

// quoteAmbiguous keeps text what only the kubelet's YAML would take for a boolean or a number, such as y or 1e3.
func quoteAmbiguous(v value.Value) (value.Value, error) {
	if text, ok := v.(string); ok && ambiguous.MatchString(text) {
		return yaml.Scalar{Tag: "!!str", Text: text, Style: '\''}, nil
	}
	return v, nil
}
