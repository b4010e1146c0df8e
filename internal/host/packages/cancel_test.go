package packages

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/pip"
	"github.com/slipway-project/slipway/internal/host/process"
)

// slowTool answers queries at once. A transaction says that it has started, and goes on only when told to.
const slowTool = `#!/bin/sh
case "$0 $*" in
*/rpm\ * | *--query*) exit ;;
*--print-format*) echo '=demo 1'; exit ;;
esac
echo started >>log
until [ -e go-on ]; do sleep 0.01; done
sleep 0.1
echo finished >>log
echo '<stream/>'
`

func withTools(t *testing.T, script string) process.Environment {
	dir := t.TempDir()
	for name := range strings.FieldsSeq("apt-get dnf rpm zypper apk pacman pip") {
		if err := os.WriteFile(dir+"/"+name, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return process.Environment{Vars: []string{"PATH=" + dir + ":" + os.Getenv("PATH")}, Dir: dir}
}

func TestACancelledTaskFinishesItsTransactionAndStartsNoOther(t *testing.T) {
	upgrade := func(ctx context.Context, m Manager) error {
		_, err := m.UpgradeAll(ctx)
		return err
	}
	for name, transact := range map[string]func(context.Context, Host) error{
		"apt":    func(ctx context.Context, h Host) error { return upgrade(ctx, &Apt{Host: h}) },
		"dnf":    func(ctx context.Context, h Host) error { return upgrade(ctx, &Dnf{RPM: RPM{Host: h}}) },
		"zypper": func(ctx context.Context, h Host) error { return upgrade(ctx, &Zypper{RPM: RPM{Host: h}}) },
		"apk":    func(ctx context.Context, h Host) error { return upgrade(ctx, &Apk{Host: h}) },
		"pacman": func(ctx context.Context, h Host) error { return upgrade(ctx, &Pacman{Host: h}) },
		"pip": func(ctx context.Context, h Host) error {
			_, err := (&pip.Pip{Env: h.Env, Command: []string{"pip"}}).Apply(ctx, []string{"install", "demo"}, false)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := Host{Env: withTools(t, slowTool)}
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				for !files.Exists(host.Env.Resolve("log")) && ctx.Err() == nil {
					time.Sleep(5 * time.Millisecond)
				}
				cancel()
				_ = os.WriteFile(host.Env.Resolve("go-on"), nil, 0o600)
			}()
			first, second := transact(ctx, host), transact(ctx, host)
			log, _ := files.ReadSettings(host.Env.Resolve("log"))
			if log != "started\nfinished\n" || first != nil || !errors.Is(second, context.Canceled) {
				t.Errorf("the tool logged %q, and the calls gave %v and %v", log, first, second)
			}
		})
	}
}

func TestWaitingForALockCanBeCancelled(t *testing.T) {
	apt := &Apt{Host: Host{Env: withTools(t, "#!/bin/sh\necho 'E: Could not get lock' >&2; exit 100"), LockTimeout: time.Hour}}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := apt.UpgradeAll(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestApkRefusesToUpgradeAVirtualPackage(t *testing.T) {
	script := "#!/bin/sh\n[ $4 = .build ] && printf '.build-20240101.000000 description:\\nvirtual meta package\\n'"
	apk := &Apk{Host: Host{Env: withTools(t, script)}, World: os.DevNull}
	if _, err := apk.Upgrade(t.Context(), []string{".build"}); err == nil || !strings.Contains(err.Error(),
		"virtual package .build") {
		t.Errorf("got %v", err)
	}
}
