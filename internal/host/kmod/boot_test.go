package kmod

import (
	"errors"
	"os"
	"testing"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
)

func TestBoot(t *testing.T) {
	etc, ctx := t.TempDir(), t.Context()
	const others = "options demo_two a=1\n"
	if err := errors.Join(os.Mkdir(etc+"/modules-load.d", 0o755), os.Mkdir(etc+"/modprobe.d", 0o755),
		os.WriteFile(etc+"/modprobe.d/old.conf", []byte("options demo a=1 # why\n"+others), 0o644)); err != nil {
		t.Fatal(err)
	}
	expect := func(wantChanged bool, wantText string) func(bool, error) {
		return func(changed bool, err error) {
			t.Helper()
			var text string
			for _, name := range []string{"modules-load.d/demo", "modprobe.d/demo", "modprobe.d/old"} {
				part, _ := files.ReadSettings(etc + "/" + name + ".conf")
				text += part
			}
			if err != nil || changed != wantChanged || text != wantText {
				t.Fatalf("got %t, %v, %q", changed, err, text)
			}
		}
	}
	boot := Boot{&files.Editor{}, etc}
	const retired = "#options demo a=1 # why\n" + others
	expect(true, "options demo a=1 # why\n"+others)(boot.Add(change.Through(ctx, change.Door{Check: true}),
		"demo", []string{"a=2"}))
	expect(true, "demo\noptions demo a=2\n"+retired)(boot.Add(ctx, "demo", []string{"a=2"}))
	expect(false, "demo\noptions demo a=2\n"+retired)(boot.Add(ctx, "demo", []string{"a=2"}))
	expect(true, "#demo\n#options demo a=2\n"+retired)(boot.Remove(ctx, "demo"))
	expect(false, "#demo\n#options demo a=2\n"+retired)(boot.Remove(ctx, "demo"))
}
