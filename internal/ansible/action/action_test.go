package action

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestEverythingIsDocumented(t *testing.T) {
	for _, a := range Builtin() {
		if a.Summary == "" {
			t.Errorf("%s has no summary", a.Name)
		}
		for i, option := range a.Options {
			if option.Doc == "" || a.Option(option.Name) != &a.Options[i] {
				t.Errorf("%s: %s has no doc, or is declared twice", a.Name, option.Name)
			}
		}
	}
}

func TestTemplateIsEncodedAndPlaced(t *testing.T) {
	dir := prepared(t, "touch motd.j2; chmod 750 motd.j2")
	args := value.DictOf("src", "motd.j2", "dest", "etc/", "mode", "preserve", "output_encoding", "windows-1252")
	for _, changes := range []bool{true, false} {
		if result := (&localTask{args: args, dir: dir, rendered: "é€"}).run(t, "template"); result.Get("changed") != changes {
			t.Errorf("want changed=%v, got %s", changes, value.Repr(result))
		}
	}
	if got := treeOf(t, dir).Get("etc/motd.j2"); got != "750 \xe9\x80" {
		t.Errorf("got %q", got)
	}
	if result := (&localTask{args: args, dir: dir, rendered: "Ж"}).run(t, "template"); !strings.Contains(result.GetString("msg"), "can't encode") {
		t.Errorf("got %s", value.Repr(result))
	}
}

func TestAHostCannotChooseWhereFetchWrites(t *testing.T) {
	dir := prepared(t, "")
	lying := func(checksum string) wire.Handler {
		return func(_ context.Context, request *wire.Request) (*value.Dict, error) {
			_, err := io.WriteString(request.Sink, "x")
			return value.DictOf("sent", true, "checksum", checksum, "dest", dir+"/evil", "source", "../../evil"), err
		}
	}
	fetch := func(src, checksum string) string {
		return (&localTask{args: value.DictOf("src", src, "dest", "out"), dir: dir, handler: lying(checksum)}).run(t, "fetch").GetString("msg")
	}
	sum := textUpload("x").SHA1
	for _, c := range [][3]string{{"/etc/a", sum, ""}, {"/etc/b", "0", "checksum mismatch"}, {"../../c", sum, "traversal"}, {"~/d", sum, "starts with ~"}} {
		if got := fetch(c[0], c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
	if got, want := treeOf(t, dir).Names(), []string{"out", "out/node1", "out/node1/etc", "out/node1/etc/a"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
