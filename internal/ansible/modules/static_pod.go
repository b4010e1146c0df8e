//go:build !nohttp

package modules

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/cri"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/staticpod"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func staticPodModule() *module.Module {
	return define(module.Spec{
		Name: "static_pod", Collection: "slipway", Summary: "Keep a kubelet's static pod, and restart it when its files change.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "name", Doc: "The pod's name, unless its definition has one."},
			{Name: "namespace", Doc: "Its namespace, unless its definition has one."},
			{Name: "labels", Type: module.Dict, Doc: "Labels to add."},
			{Name: "annotations", Type: module.Dict, Doc: "Annotations to add."},
			{Name: "spec", Type: module.Raw, Doc: "The pod's spec, as a dict or as YAML text."},
			{Name: "definition", Type: module.Raw, Doc: "The whole Pod instead, as a dict or as YAML text."},
			{Name: "template", Type: module.Raw, Doc: "A template of the whole Pod instead, on the controller."},
			{Name: "files", Type: module.List, Elements: module.Dict, Censored: true,
				Doc: "Files to write first. Each has a `path`; `content`, or a `template` or " +
					"a `src` on the controller; and perhaps `mode`, `owner` and `group`."},
			{Name: "watch", Type: module.List, Elements: module.Path, Doc: "Other files and folders whose change restarts the pod."},
			{Name: "state", Default: "present", Choices: []string{"present", "absent"}, Doc: "`absent` removes the manifest and the `files`."},
			{Name: "path", Type: module.Path, Doc: "The manifest, if not `/etc/kubernetes/manifests/NAME.yaml`."},
			{Name: "mode", Type: module.Raw, Default: "0600", Doc: "The manifest's permissions."},
			{Name: "wait", Type: module.Bool, Default: false, Doc: "Wait until this version of the pod runs, or until the pod is gone."},
			{Name: "wait_for", Default: "running", Choices: []string{"running", "ready"}, Doc: "`running` needs no API server. `ready` also waits for the mirror pod to be ready."},
			{Name: "wait_timeout", Type: module.Int, Default: 120, Doc: "Seconds to wait."},
			{Name: "wait_settle", Type: module.Int, Default: 2, Doc: "Seconds that each container must have run."},
			{Name: "restart_kubelet", Type: module.Bool, Default: false, Doc: "While waiting, stop an earlier version that the kubelet does not, and restart the kubelet."},
			{Name: "kubeconfig", Type: module.Path, Default: "/etc/kubernetes/kubelet.conf", Doc: "The way to the mirror pod."},
			{Name: "runtime_endpoint", Doc: "The container runtime's socket, if it is not found."},
		},
		MutuallyExclusive: [][]string{{"spec", "definition", "template"}},
		RequiredOneOf:     [][]string{{"name", "definition", "template"}},
	}, runStaticPod)
}

// StaticPodFileOptions returns own, followed by what the host takes for each of a static pod's files.
func StaticPodFileOptions(own ...module.Option) []module.Option {
	return append(own, module.Option{Name: "path", Aliases: []string{"dest"}, Required: true}, module.Option{Name: "content", Type: module.Raw},
		module.Option{Name: "mode", Type: module.Raw}, module.Option{Name: "owner"}, module.Option{Name: "group"})
}

// podFile is a static pod's manifest, or one of its files.
type podFile struct {
	path, contents string
	want           files.Attributes
}

// staticPod is a task that is changing one.
type staticPod struct {
	*task
	pod      *value.Dict
	manifest podFile
	files    []podFile
	inputs   staticpod.Inputs
	changed  []string
	diffs    value.List
}

func runStaticPod(t *task) (*value.Dict, error) {
	s := &staticPod{task: t, inputs: staticpod.Inputs{}}
	if err := s.readPod(); err != nil {
		return nil, err
	}
	if err := s.readFiles(); err != nil {
		return nil, err
	}
	waiter := staticpod.Waiter{Runtime: cri.Runtime(t.Str("runtime_endpoint")), Timeout: t.seconds("wait_timeout"), Env: t.env,
		Settle: t.seconds("wait_settle"), RestartKubelet: t.Bool("restart_kubelet"), Warn: t.Warn}
	if t.Str("wait_for") == "ready" {
		waiter.Kubeconfig = t.Str("kubeconfig")
	}
	result := value.DictOf("path", s.manifest.path)
	var err error
	if t.Str("state") == "absent" {
		err = s.remove(waiter)
	} else {
		err = s.converge(waiter, result)
	}
	if result.Update(value.DictOf("changed", s.changed != nil, "changed_files", value.StringList(s.changed))); t.Diff {
		result.Set("diff", &s.diffs)
	}
	return result, err
}

func (s *staticPod) readPod() error {
	given := value.Value(value.DictOf("kind", "Pod"))
	if s.Has("definition") {
		given = s.Args.Get("definition")
	}
	documents, err := inlineDocuments(given, "definition")
	if err != nil {
		return err
	}
	pods, err := kube.Objects(documents, kube.Defaults{APIVersion: "v1", Kind: "Pod", Name: s.Str("name"), Namespace: s.Str("namespace")})
	if err != nil {
		return err
	} else if len(pods) != 1 {
		return fmt.Errorf("a static pod's definition must hold one Pod, not %d objects", len(pods))
	}
	pod := pods[0]
	for _, key := range []string{"name", "namespace"} {
		if own := kube.Text(pod, "metadata", key); s.Str(key) != "" && s.Str(key) != own {
			return fmt.Errorf("%s is '%s', but the definition says '%s'", key, s.Str(key), own)
		}
	}
	if s.Has("spec") {
		if documents, err = inlineDocuments(s.Args.Get("spec"), "spec"); err != nil {
			return err
		} else if len(documents) != 1 || !documents[0].IsDict() {
			return errors.New("spec must be one mapping, with containers")
		}
		pod.Set("spec", documents[0].Value)
	}
	for _, key := range []string{"labels", "annotations"} {
		if more := s.Args.GetDict(key); more.Len() > 0 {
			kube.Section(pod.GetDict("metadata"), key).Update(more)
		}
	}
	if s.pod, err = kube.Plain(pod); err != nil {
		return err
	}
	s.manifest.path = filepath.Clean(s.at(cmp.Or(s.Str("path"), "/etc/kubernetes/manifests/"+kube.Name(pod)+".yaml")))
	if strings.HasPrefix(filepath.Base(s.manifest.path), ".") {
		return fmt.Errorf("the kubelet would pass over %s, whose name starts with a dot", s.manifest.path)
	}
	s.manifest.want, err = s.attributes()
	return cmp.Or(staticpod.CheckName(kube.Name(pod)), err)
}

func (s *staticPod) readFiles() error {
	for _, given := range kube.Dicts(s.Args, "files") {
		args, err := BindNested("files", given, StaticPodFileOptions()...)
		if err != nil {
			return err
		}
		file := podFile{path: s.env.Expand(args.GetString("path"))}
		contents, isText := args.Get("content").(string)
		switch {
		case !filepath.IsAbs(file.path):
			return fmt.Errorf("in files: the path %s is not absolute", file.path)
		case files.RealPath(filepath.Dir(file.path)) == files.RealPath(filepath.Dir(s.manifest.path)):
			return fmt.Errorf("in files: the kubelet would take %s for a manifest; put it in another folder", file.path)
		case files.IsDir(file.path):
			return fmt.Errorf("in files: %s is a folder", file.path)
		case slices.ContainsFunc(s.files, func(other podFile) bool { return filepath.Clean(other.path) == filepath.Clean(file.path) }):
			return fmt.Errorf("in files: %s is listed twice", file.path)
		case !isText && s.Str("state") == "present":
			return fmt.Errorf("in files: %s needs a template, a src, or content that is text", file.path)
		}
		request := *s.Request
		request.Args = args
		if file.want, err = (&task{Call: &module.Call{Request: &request}}).attributes(); err != nil {
			return fmt.Errorf("in files: %s: %w", file.path, err)
		}
		file.contents = contents
		s.files = append(s.files, file)
		s.inputs.Declare(file.path, contents, fmt.Sprintf("%o %s:%s", file.want.Mode.Apply(0o644, false), file.want.Owner, file.want.Group))
	}
	return nil
}

// converge writes the manifest last, so the pod restarts once, with all of its files in place.
func (s *staticPod) converge(waiter staticpod.Waiter, result *value.Dict) error {
	if err := staticpod.Check(s.pod); err != nil {
		return err
	}
	if err := staticpod.CheckUnique(s.manifest.path, s.pod); err != nil {
		return err
	}
	for _, path := range s.Strings("watch") {
		if strings.HasPrefix(files.RealPath(s.manifest.path)+"/", strings.TrimSuffix(files.RealPath(s.at(path)), "/")+"/") {
			return fmt.Errorf("watch: %s holds the manifest itself, so the pod would restart on every run", path)
		}
		// In check mode, an earlier task may be yet to make it.
		if err := s.inputs.Watch(s.ctx, s.at(path)); s.Check && files.IsMissing(err) {
			s.Warn("watch: %s does not exist yet", path)
		} else if err != nil {
			return fmt.Errorf("watch: %w", err)
		}
	}
	hash, text, err := staticpod.Stamp(s.pod, s.inputs)
	if err != nil {
		return err
	}
	result.Set("config_hash", hash)
	s.manifest.contents = text
	for _, file := range append(s.files, s.manifest) {
		if err := s.write(file); err != nil {
			return err
		}
	}
	if !s.Bool("wait") || s.Check {
		return nil
	}
	return waiter.AwaitRunning(s.ctx, s.pod)
}

func (s *staticPod) write(file podFile) error {
	if present, err := files.Read(file.path, files.ReadLimit); err == nil && present == file.contents {
		changes, err := s.setAttributes(files.RealPath(file.path), file.want)
		if len(changes) > 0 {
			s.changed = append(s.changed, file.path)
			s.diffs.Append(addChanges(value.DictOf("before_header", file.path, "after_header", file.path), changes))
		}
		return err
	}
	if _, _, err := s.disk.MakeDirs(s.ctx, filepath.Dir(file.path), files.Attributes{}); err != nil {
		return err
	}
	return s.change(file, func() error {
		// The contents are staged under a name that starts with a dot, which the kubelet passes over.
		_, err := s.disk.Replace(s.ctx, file.path, files.Replacement{Write: files.FromText(file.contents), Attributes: file.want})
		return err
	})
}

// change records what apply does to a file.
func (s *staticPod) change(file podFile, apply func() error) error {
	diff, err := s.contentDiff(file.path, source{size: int64(len(file.contents)), write: files.FromText(file.contents)})
	if err == nil {
		err = apply()
	}
	if err == nil {
		s.changed = append(s.changed, file.path)
		s.diffs.Append(diff)
	}
	return err
}

// remove takes the files last, since the pod may read them until it has stopped.
func (s *staticPod) remove(waiter staticpod.Waiter) error {
	if namespace := kube.Namespace(staticpod.Read(s.manifest.path)); kube.Namespace(s.pod) == "" {
		s.pod.GetDict("metadata").Set("namespace", namespace)
	}
	if err := staticpod.CheckUnique(s.manifest.path, s.pod); err != nil {
		return err
	}
	for i, file := range append([]podFile{s.manifest}, s.files...) {
		if files.IsDir(file.path) {
			return fmt.Errorf("%s is a folder", file.path)
		} else if files.Exists(file.path) {
			if err := s.change(podFile{path: file.path}, func() error { return s.disk.Remove(s.ctx, file.path) }); err != nil {
				return err
			}
		}
		if i == 0 && s.Bool("wait") && !s.Check {
			if err := waiter.AwaitGone(s.ctx, s.pod); err != nil {
				return err
			}
		}
	}
	return nil
}
