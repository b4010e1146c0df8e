// Package image builds and caches what lab hosts start from: a Debian root file system, and
// repositories of packages to install without a network.
package image

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab/filelock"
)

// spaceToBuild is what a build takes at its peak, with room to spare.
const spaceToBuild = 700 << 20

var (
	//go:embed configure.sh
	configureScript string
	//go:embed download.sh
	downloadScript string

	// packageName also takes name=version and name:architecture.
	packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+([=:][A-Za-z0-9+.:~-]+)?$`)
)

// Cache is a folder of images and repositories. Each appears whole or not at all.
type Cache struct {
	Dir string
	// Suite names the release of Debian, such as bookworm.
	Suite string
	// Progress is told what a build is doing.
	Progress func(line string)
}

// RootFS returns the folder of an image, and builds it if this is its first use.
func (c Cache) RootFS(ctx context.Context, python bool) (string, error) {
	packages := "systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,procps,kmod,iputils-ping,curl,ca-certificates"
	if python {
		packages += ",python3,python3-apt"
	}
	name := fmt.Sprintf("%s-%s-%s", c.Suite, runtime.GOARCH, digest(packages, configureScript))
	return c.once(ctx, name, func(dir, _ string) error {
		if _, err := exec.LookPath("debootstrap"); err != nil {
			return diag.Errorf(diag.Pos{}, "building the lab's image needs debootstrap, which is not installed").
				WithHint("install it, for example with: apt-get install debootstrap debian-archive-keyring")
		}
		mirror := Mirror()
		c.Progress(fmt.Sprintf("building a Debian %s image from %s; this is done once", c.Suite, withoutPassword(mirror)))
		err := runApart(ctx, debootstrapProgress(c.Progress),
			`debootstrap --variant=minbase --force-check-gpg --include="$1" "$2" "$3" "$4" || { tail -n 8 "$3/debootstrap/debootstrap.log"; exit 1; }
			mount -t proc proc "$3/proc"
			chroot "$3" /bin/sh -c "$5"`, packages, c.Suite, dir, mirror, configureScript)
		return explain(ctx, "cannot build the lab's image", err,
			"check that the mirror can be reached, or name another in "+mirrorVariable+"; Debian's keys are in the package debian-archive-keyring")
	})
}

// CheckPackages refuses what is not a package's name.
func CheckPackages(packages []string) error {
	if i := slices.IndexFunc(packages, func(name string) bool { return !packageName.MatchString(name) }); i >= 0 {
		return diag.Errorf(diag.Pos{}, "%q is not the name of a Debian package", packages[i]).WithHint("separate names with commas")
	}
	return nil
}

// Repository returns the folder of a flat apt repository, with the packages and all that the image
// rootFS lacks for them. The image's own apt fetches them, so the machine need not be Debian.
func (c Cache) Repository(ctx context.Context, rootFS string, packages []string) (string, error) {
	packages = slices.Compact(slices.Sorted(slices.Values(packages)))
	return c.once(ctx, "packages-"+digest(filepath.Base(rootFS), strings.Join(packages, " "), downloadScript), func(dir, scratch string) error {
		c.Progress("fetching " + strings.Join(packages, ", "))
		err := runApart(ctx, aptProgress(c.Progress), `
			image=$1 repository=$2 scratch=$3 source=$4 script=$5; shift 5
			cd "$scratch"; mkdir lower upper work root
			mount --bind "$image" lower
			mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay root
			mount --bind "$repository" root/mnt
			mount --bind /dev/null root/dev/null
			for file in etc/hosts etc/resolv.conf etc/ssl/certs/ca-certificates.crt; do
				[ ! -f "/$file" ] || cat "/$file" >"root/$file"
			done
			echo "$source" >root/etc/apt/sources.list
			chroot root /bin/sh -c "$script" sh "$@"`,
			append([]string{rootFS, dir, scratch, Source(c.Suite), downloadScript}, packages...)...)
		return explain(ctx, "cannot fetch the packages", err, "they must be in the main part of Debian "+c.Suite)
	})
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// once returns the folder called name. If there is none, build fills one, and may use a scratch folder.
func (c Cache) once(ctx context.Context, name string, build func(dir, scratch string) error) (string, error) {
	final := filepath.Join(c.Dir, name)
	if _, err := os.Stat(final); err == nil {
		return final, nil
	}
	notice := time.AfterFunc(time.Second, func() { c.Progress("waiting for another command, which is making " + final) })
	work := filepath.Join(c.Dir, "unfinished-"+name)
	unlock, err := filelock.Dir(ctx, work, 0o700) // private, for the setuid programs inside
	notice.Stop()
	if err != nil {
		return "", err
	}
	defer unlock()
	defer os.RemoveAll(work)
	if _, err := os.Stat(final); err == nil { // built while we waited
		return final, nil
	}
	dir, scratch := filepath.Join(work, "result"), filepath.Join(work, "scratch")
	if err := errors.Join(os.RemoveAll(dir), os.RemoveAll(scratch)); err != nil { // left by a build that was killed
		return "", err
	}
	if err := CheckSpace(c.Dir, spaceToBuild); err != nil {
		return "", err
	}
	for _, path := range []string{dir, scratch} {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return "", err
		}
	}
	if err := os.Chmod(dir, 0o755); err != nil { // whatever the umask
		return "", err
	}
	if err := build(dir, scratch); err != nil {
		return "", err
	}
	return final, os.Rename(dir, final)
}
