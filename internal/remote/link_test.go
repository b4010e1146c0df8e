package remote_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestARequestSaysHowItCame(t *testing.T) {
	t.Setenv("TERM", "vt100")
	pool, overSSH := newPool(t), startHost(t).Target()
	plain := overSSH
	plain.NoTerminal = true
	for target, want := range map[remote.Target][2]bool{overSSH: {true, true}, plain: {true, false}, {Local: true}: {false, false}} {
		got, err := pool.Call(t.Context(), target, noBecome, &wire.Request{Op: "link"})
		if err != nil || !value.Equal(got, value.DictOf("ssh", want[0], "terminal", want[1], "type", "vt100")) {
			t.Errorf("want %v, got %s, %v", want, value.Repr(got), err)
		}
	}
}

func TestCommandsDoNotInheritTheControllersFiles(t *testing.T) {
	inherited, err := unix.FcntlInt(os.Stderr.Fd(), unix.F_DUPFD, 100)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(inherited)
	script := fmt.Sprintf("test -e /dev/fd/%d && echo open || echo closed", inherited)
	got, err := newPool(t).Call(t.Context(), remote.Target{Local: true}, noBecome, &wire.Request{Op: "sh", Args: value.DictOf("script", script)})
	if err != nil || got.GetString("output") != "closed" {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}
