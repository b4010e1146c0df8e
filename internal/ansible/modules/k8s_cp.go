//go:build !nohttp

package modules

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

func k8sCopyModule() *module.Module {
	return define(module.Spec{
		Name: "k8s_cp", Collection: kubernetesCollection, Group: "k8s", Summary: "Copy files to or from a pod.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: podOptions([]module.Option{
			{Name: "remote_path", Type: module.Path, Required: true, Doc: "The file or folder in the pod."},
			{Name: "local_path", Type: module.Path, Doc: "The one on the host."},
			{Name: "content", Doc: "Text to copy to the pod, in place of `local_path`."},
			{Name: "state", Default: "to_pod", Choices: []string{"to_pod", "from_pod"}, Doc: "The direction. The pod needs `tar` for the first, and `find` and `cat` for the second."},
			{Name: "no_preserve", Type: module.Bool, Default: false, Doc: "Do not keep owners and modes in the pod."},
		}...),
		MutuallyExclusive: [][]string{{"local_path", "content"}},
		RequiredOneOf:     [][]string{{"local_path", "content"}},
		RequiredIf:        []module.Requirement{{Option: "state", Value: "from_pod", Needs: []string{"local_path"}}},
	}, withCluster(runK8sCopy))
}

func runK8sCopy(c cluster) (*value.Dict, error) {
	if err := c.checkContainer(); err != nil {
		return nil, err
	}
	isFolder, err := c.holdsInPod("-d")
	if err != nil {
		return nil, err
	}
	if c.Str("state") == "from_pod" {
		return c.copyFromPod(isFolder)
	}
	return c.copyToPod(isFolder)
}

func (c cluster) checkContainer() error {
	pod, err := c.Get(c.ctx, kube.Pods(), c.Str("namespace"), c.Str("pod"))
	if err != nil {
		return err
	} else if pod == nil {
		return fmt.Errorf("Namespace=%s Kind=Pod Name=%s: Failed requested object: not found", c.Str("namespace"), c.Str("pod"))
	}
	statuses, name := slices.Concat(kube.Dicts(pod, "status", "initContainerStatuses"), kube.Dicts(pod, "status", "containerStatuses")), c.Str("container")
	at := slices.IndexFunc(statuses, func(status *value.Dict) bool { return status.GetString("name") == name })
	switch {
	case name == "" && len(statuses) > 1:
		return errors.New("Pod contains more than 1 container, option 'container' should be set")
	case name == "":
	case at < 0:
		return fmt.Errorf("Pod has no container %s", name)
	case statuses[at].Get("started") != true:
		return fmt.Errorf("Pod container %s is not started", name)
	}
	return nil
}

// holdsInPod applies one of the operators of test to remote_path.
func (c cluster) holdsInPod(operator string) (bool, error) {
	ran, err := c.runInPod(c.Str("container"), nil, "test", operator, c.Str("remote_path"))
	return err == nil && ran.code == 0, err
}

func (c cluster) copyToPod(isFolder bool) (*value.Dict, error) {
	source, dest := c.Str("local_path"), strings.TrimRight(c.Str("remote_path"), "/")
	report := fmt.Sprintf("%s successfully copied into remote Pod into %s", source, c.Str("remote_path"))
	switch {
	case c.Has("content") && isFolder:
		return nil, errors.New("When content is specified, remote path should not be an existing directory")
	case c.Has("content"):
		report = fmt.Sprintf("Content successfully copied into %s on remote Pod", c.Str("remote_path"))
	case !files.Exists(c.at(source)):
		return nil, fmt.Errorf("%s does not exist in local filesystem", source)
	case isFolder:
		_, name := path.Split(source) // with a slash at its end, a folder stands for its contents
		dest += "/" + name
	}
	unpack := []string{"tar", "-xmf", "-"}
	if c.Bool("no_preserve") {
		unpack = slices.Insert(unpack, 1, "--no-same-permissions", "--no-same-owner")
	}
	if path.IsAbs(dest) {
		unpack = append(unpack, "-C", "/")
	}
	err := change.Apply(c.ctx, change.Program(unpack...), func() error {
		archive, packer := io.Pipe()
		defer archive.Close()
		go func() { packer.CloseWithError(c.pack(packer, strings.TrimLeft(dest, "/"))) }()
		ran, err := c.runInPod(c.Str("container"), archive, unpack...)
		if err == nil && ran.code != 0 {
			err = errors.New(strings.TrimSpace(ran.stderr))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("Failed to copy local file/directory into Pod due to: %w", err)
	}
	return value.DictOf("changed", true, "result", report), nil
}

// pack writes the task's content or local_path as an archive in which it is called name.
func (c cluster) pack(w io.Writer, name string) error {
	archive := tar.NewWriter(w)
	var err error
	if content := c.Str("content"); c.Has("content") {
		if err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), Uid: os.Geteuid(), Gid: os.Getegid()}); err == nil {
			_, err = io.WriteString(archive, content)
		}
	} else {
		root := c.at(c.Str("local_path"))
		err = filepath.Walk(root, func(file string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			inside, _ := filepath.Rel(root, file) // the one is below the other
			return packFile(archive, file, path.Join(".", name, inside), info)
		})
	}
	if err == nil {
		err = archive.Close()
	}
	if err == nil {
		// GNU tar reads whole records, and would wait for the rest of the last.
		_, err = w.Write(make([]byte, 20*512))
	}
	return err
}

func packFile(archive *tar.Writer, file, name string, info fs.FileInfo) error {
	target, _ := os.Readlink(file) // only a link has one
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name = name
	if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	return files.FromFile(file)(archive)
}

func (c cluster) copyFromPod(isFolder bool) (*value.Dict, error) {
	source, dest := c.Str("remote_path"), c.at(c.Str("local_path"))
	result := value.DictOf("changed", true, "result", fmt.Sprintf("%s successfully copied locally into %s", source, c.Str("local_path")))
	if !isFolder {
		if exists, err := c.holdsInPod("-e"); err != nil {
			return nil, err
		} else if !exists {
			return nil, fmt.Errorf("%s does not exist in remote pod filesystem", source)
		}
		return result, c.download(source, dest)
	}
	listing, err := c.runInPod(c.Str("container"), nil, "find", source, "-type", "f", "-print0")
	if err != nil || listing.code != 0 {
		return nil, errors.Join(fmt.Errorf("cannot list %s in the pod: %s", source, listing.stderr), err)
	} else if listing.stdout == "" {
		c.task.Warn("No file found from directory '%s' into remote Pod.", source)
		return value.DictOf("changed", false), nil
	}
	if _, name := path.Split(source); files.IsDir(dest) {
		dest = filepath.Join(dest, name)
	}
	for file := range strings.SplitSeq(strings.TrimSuffix(listing.stdout, "\x00"), "\x00") {
		inside, err := filepath.Rel(source, file)
		if err != nil || !filepath.IsLocal(inside) {
			return nil, fmt.Errorf("the pod has listed %q, which is not in %s", file, source)
		}
		if _, _, err := c.disk.MakeDirs(c.ctx, filepath.Dir(filepath.Join(dest, inside)), files.Attributes{}); err != nil {
			return nil, err
		}
		if err := c.download(file, filepath.Join(dest, inside)); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (c cluster) download(source, dest string) error {
	if c.Check {
		return nil // its folder may not have been made
	}
	_, err := c.disk.Replace(c.ctx, dest, files.Replacement{Write: func(w io.Writer) error {
		var stderr podOutput
		code, err := c.Exec(c.ctx, kube.Command{
			Namespace: c.Str("namespace"), Pod: c.Str("pod"), Container: c.Str("container"), Args: []string{"cat", source}, Stdout: w, Stderr: &stderr,
		})
		if err == nil && code != 0 {
			err = fmt.Errorf("Failed to copy file from Pod: %s", stderr.text.String())
		}
		return err
	}})
	return err
}
