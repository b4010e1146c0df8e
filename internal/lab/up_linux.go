package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab/boot"
	"github.com/slipway-project/slipway/internal/lab/filelock"
	"github.com/slipway-project/slipway/internal/lab/image"
	"github.com/slipway-project/slipway/internal/lab/network"
)

// spacePerHost is room to boot and to place an agent, not to install much.
const spacePerHost = 32 << 20

func checkSystem() error { return nil }

// RunHelper takes the program's arguments, without its name. If they say that this process is one of
// a lab's helpers, it does that work, and the program must then exit.
func RunHelper(args []string) (exitCode int, isHelper bool) {
	if len(args) == 0 || args[0] != boot.HelperArgument {
		return 0, false
	}
	return boot.RunHelper(args[1:]), true
}

func checkRoot() error {
	if os.Geteuid() != 0 {
		return diag.Errorf(diag.Pos{}, "a lab needs root, to make namespaces, mounts and links").WithHint("run the command with sudo")
	}
	return nil
}

// withHint adds what to do about the faults that can strike any step.
func withHint(err error) error {
	switch {
	case err == nil || diag.Locate(err).Hint != "":
		return err
	case strings.Contains(err.Error(), syscall.ENOSPC.Error()): // as text, when it comes from a helper
		return diag.Errorf(diag.Pos{}, "%w", err).WithHint(image.SpaceHint)
	case strings.Contains(err.Error(), syscall.EPERM.Error()):
		return diag.Errorf(diag.Pos{}, "%w", err).WithHint("a lab needs all of root's powers; in a container, that takes a privileged one")
	}
	return err
}

// Up makes the lab if it is new, adds the hosts that it lacks, starts those named, and waits until they
// answer SSH. Naming none means all, or one for a new lab. A new lab that fails to come up is removed.
func (s Store) Up(ctx context.Context, name string, settings Settings, hosts []Host) (l *Lab, err error) {
	defer func() { err = withHint(err) }()
	if err := cmp.Or(checkName(name), checkHosts(hosts)); err != nil {
		return nil, err
	}
	if err := settings.normalize(); err != nil {
		return nil, err
	}
	if err := checkRoot(); err != nil {
		return nil, err
	}
	unlock, err := s.lock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	l, err = s.Open(name)
	if err == nil {
		if err = l.checkSame(settings); err == nil {
			err = s.addAndStart(ctx, l, hosts)
		}
		return l, err
	} else if !errors.Is(err, ErrNoSuchLab) {
		return nil, err
	}

	if len(hosts) == 0 {
		hosts = NumberedHosts(1)
	}
	if l, err = s.create(ctx, name, settings, hosts); err != nil {
		os.RemoveAll(s.path("labs", name)) // it holds no record yet
		return nil, err
	}
	if err := s.addAndStart(ctx, l, hosts); err != nil {
		if leftover := l.remove(); leftover != nil {
			return nil, fmt.Errorf("%w; and while removing the lab: %w", err, leftover)
		}
		return nil, err
	}
	return l, nil
}

func (s Store) lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(s.path("labs"), 0o755); err != nil {
		return nil, err
	}
	return filelock.Dir(ctx, s.path("labs", name), 0o755)
}

func checkHosts(hosts []Host) error {
	seen := map[string]bool{}
	for _, host := range hosts {
		if host.Name == "" || host.Name[0] == '-' || strings.ContainsFunc(host.Name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
			return fmt.Errorf("%q cannot be a host's name", host.Name)
		}
		if seen[host.Name] {
			return fmt.Errorf("the host '%s' is named twice", host.Name)
		}
		seen[host.Name] = true
	}
	return nil
}

// normalize checks the settings, and puts them in the form that is recorded.
func (s *Settings) normalize() error {
	if s.suite() == "" {
		return diag.Errorf(diag.Pos{}, "a lab has no image of Debian %d", s.Debian).WithHint("choose 12 or 13")
	}
	s.Packages = slices.Compact(slices.Sorted(slices.Values(s.Packages)))
	s.Shares = slices.Clone(s.Shares)
	for i, share := range s.Shares {
		source, err := filepath.Abs(share.Source)
		target := filepath.Clean(cmp.Or(share.Target, source))
		if err == nil {
			source, err = filepath.EvalSymlinks(source)
		}
		if err != nil {
			return fmt.Errorf("cannot share %s: %w", share.Source, err)
		}
		if info, err := os.Stat(source); err != nil || !info.IsDir() {
			return fmt.Errorf("cannot share %s: it is not a folder", share.Source)
		}
		if !filepath.IsAbs(target) || slices.Contains(strings.Fields("/ /bin /dev /etc /home /lib /proc /root /run /sbin /sys /tmp /usr /var /var/lib"), target) {
			return diag.Errorf(diag.Pos{}, "cannot show %s at %s in the hosts", share.Source, target).
				WithHint("name a place that they do not need for themselves, as in --share %s:/srv/shared", share.Source)
		}
		s.Shares[i] = Share{Source: source, Target: target}
	}
	slices.SortFunc(s.Shares, func(a, b Share) int { return strings.Compare(a.Target, b.Target) }) // parents first
	return image.CheckPackages(s.Packages)
}

// checkSame refuses settings that an existing lab does not have. Those left out are as before.
func (l *Lab) checkSame(wanted Settings) error {
	var different string
	switch {
	case wanted.Subnet.IsValid() && wanted.Subnet != l.Subnet:
		different = "another subnet"
	case wanted.Debian != 0 && wanted.suite() != l.suite():
		different = "another release of Debian"
	case wanted.Python && !l.Python:
		different = "no Python"
	case wanted.Online && !l.Online:
		different = "no way out"
	case slices.ContainsFunc(wanted.Packages, func(name string) bool { return !slices.Contains(l.Packages, name) }):
		different = "other packages"
	case slices.ContainsFunc(wanted.Shares, func(share Share) bool { return !slices.Contains(l.Shares, share) }):
		different = "other shared folders"
	default:
		return nil
	}
	return diag.Errorf(diag.Pos{}, "the lab '%s' exists already, with %s", l.Name, different).
		WithHint("remove it with 'slipway lab down --name %s', or make another with --name", l.Name)
}

// create fills the cache, and records a lab with no hosts. It makes nothing in the kernel.
func (s Store) create(ctx context.Context, name string, settings Settings, hosts []Host) (*Lab, error) {
	var id [4]byte
	rand.Read(id[:])
	l := &Lab{Format: format, ID: fmt.Sprintf("%x", id), Settings: settings, Name: name, dir: s.path("labs", name)}
	// A mistake should not wait for the image to be built.
	trial := *l
	if err := s.settleSubnet(&trial, hosts); err != nil {
		return nil, err
	}
	if err := cmp.Or(trial.checkRoom(len(hosts)), trial.checkOnline()); err != nil {
		return nil, err
	}
	if err := s.fillCache(ctx, l); err != nil {
		return nil, err
	}
	unlock, err := filelock.Dir(ctx, s.path("labs"), 0o755) // so that no two labs pick one subnet
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := s.settleSubnet(l, hosts); err != nil {
		return nil, err
	}
	return l, l.save()
}

func (l *Lab) checkOnline() error {
	if l.Online {
		return network.CheckOnline()
	}
	return nil
}

// Packages returns the folder of a flat apt repository with those Debian packages, and all that they
// need beyond a lab's image of that release.
func (s Store) Packages(ctx context.Context, debian int, names []string) (string, error) {
	l := &Lab{Settings: Settings{Debian: debian, Packages: names}}
	if err := l.normalize(); err != nil {
		return "", err
	}
	err := s.fillCache(ctx, l)
	return l.Repository, err
}

func (s Store) fillCache(ctx context.Context, l *Lab) (err error) {
	cache := image.Cache{Dir: s.CacheDir(), Suite: l.suite(), Progress: s.Progress}
	if cache.Progress == nil {
		cache.Progress = func(string) {}
	}
	if l.Image, err = cache.RootFS(ctx, l.Python); err == nil && len(l.Packages) > 0 {
		l.Repository, err = cache.Repository(ctx, l.Image, l.Packages)
	}
	return err
}

// settleSubnet checks l's subnet or, if it has none, picks one that holds no real host either.
func (s Store) settleSubnet(l *Lab, hosts []Host) error {
	claims, err := network.Claims(l.network().Link)
	if err != nil {
		return err
	}
	names, err := s.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if other, err := s.Open(name); err == nil && name != l.Name {
			claims = slices.Insert(claims, 0, network.Claim{Range: other.Subnet, By: "the lab '" + name + "'"})
		}
	}
	if l.Subnet.IsValid() {
		return network.CheckSubnet(l.Subnet, claims)
	}
	for _, host := range hosts {
		if address, err := netip.ParseAddr(host.StandsFor); err == nil {
			claims = append(claims, network.Claim{Range: netip.PrefixFrom(address, address.BitLen())})
		}
	}
	l.Subnet, err = network.FreeSubnet(claims)
	return err
}

func (l *Lab) checkRoom(added int) error {
	if capacity := l.network().Capacity(); len(l.Hosts)+added > capacity {
		return diag.Errorf(diag.Pos{}, "the subnet %s has room for %d hosts, not %d", l.Subnet, capacity, len(l.Hosts)+added).
			WithHint("a larger --subnet holds up to 1000")
	}
	return image.CheckSpace(l.dir, uint64(added)*spacePerHost)
}

func (s Store) addAndStart(ctx context.Context, l *Lab, hosts []Host) error {
	added := slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool {
		_, err := l.Host(h.Name)
		return err == nil
	})
	if err := l.checkRoom(len(added)); err != nil {
		return err
	}
	for _, host := range added {
		host.Number = len(l.Hosts) + 1
		l.Hosts = append(l.Hosts, host)
	}
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	chosen, err := l.choose(names)
	if err != nil {
		return err
	}
	return s.start(ctx, l, chosen)
}
