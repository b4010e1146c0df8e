package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/change"
)

const labelAttribute = "security.selinux"

// DefaultLabel is the part of a Label that stands for what the policy gives the path.
const DefaultLabel = "_default"

// Label is an SELinux context: user, role, type and level. Empty parts are left alone.
type Label [4]string

func (l Label) String() string { return strings.TrimSuffix(strings.Join(l[:], ":"), ":") }

func parseLabel(text string) (label Label) {
	copy(label[:], strings.SplitN(strings.Trim(text, "\x00\n"), ":", len(label)))
	return label
}

// SELinuxEnabled reports whether files have labels here.
func SELinuxEnabled() bool { return Exists("/sys/fs/selinux/enforce") && Exists("/etc/selinux/config") }

// ReadLabel returns a file's context, without following a link.
func ReadLabel(path string) (Label, error) {
	raw, err := readExtended(path, labelAttribute)
	return parseLabel(string(raw)), err
}

// policyLabel returns the context that the policy gives path, which is empty if it gives none.
func (e *Editor) policyLabel(ctx context.Context, path string) (Label, error) {
	tool, found := e.Env.FindTool("matchpathcon")
	if !found {
		return Label{}, errors.New("the default SELinux context needs matchpathcon, from libselinux-utils")
	}
	dir, name := Split(path)
	result, err := e.Env.Run(ctx, tool, "-n", "-N", Join(RealPath(dir), name))
	if result.Code != 0 || !strings.Contains(result.Stdout, ":") {
		return Label{}, err
	}
	return parseLabel(result.Stdout), err
}

func (e *Editor) setLabel(ctx context.Context, path, name string, want Label) ([]Change, error) {
	if want == (Label{}) || !SELinuxEnabled() {
		return nil, nil
	}
	have, err := ReadLabel(path)
	if err != nil {
		return nil, fmt.Errorf("failed to retrieve selinux context: %w", err)
	}
	var policy Label
	if strings.Contains(want.String(), DefaultLabel) {
		if policy, err = e.policyLabel(ctx, name); err != nil {
			return nil, err
		}
	}
	for i := range want {
		if want[i] == DefaultLabel {
			want[i] = policy[i]
		}
		if want[i] == "" || have[i] == "" {
			want[i] = have[i]
		}
	}
	if want == have {
		return nil, nil
	}
	err = change.Apply(ctx, change.Attributes(path), func() error {
		return unix.Lsetxattr(path, labelAttribute, []byte(want.String()+"\x00"), 0)
	})
	switch {
	case errors.Is(err, unix.ENOTSUP): // NFS and its like have one context for the whole mount
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("invalid selinux context: %w", err)
	}
	return []Change{{"secontext", have.String(), want.String()}}, nil
}
