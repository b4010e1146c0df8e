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
			if request.Sink == nil {
				return value.DictOf("home", "/../node2"), nil
			}
			_, err := io.WriteString(request.Sink, "x")
			return value.DictOf("sent", true, "checksum", checksum, "dest", dir+"/evil", "source", "../../evil"), err
		}
	}
	fetch := func(src, checksum string) string {
		return (&localTask{args: value.DictOf("src", src, "dest", "out"), dir: dir, handler: lying(checksum)}).run(t, "fetch").GetString("msg")
	}
	sum := wire.TextFile("x").SHA1
	for _, c := range [][3]string{{"/etc/a", sum, ""}, {"/etc/b", "0", "checksum mismatch"}, {"../../c", sum, "traversal"}, {"~/d", sum, "traversal"}} {
		if got := fetch(c[0], c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
	if got, want := treeOf(t, dir).Names(), []string{"out", "out/node1", "out/node1/etc", "out/node1/etc/a"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestFetchExpandsTheHostsHome(t *testing.T) {
	dir := prepared(t, "mkdir home; echo x >home/f")
	t.Setenv("HOME", dir+"/home")
	task := &localTask{args: value.DictOf("src", "~/f", "dest", "out"), dir: dir, env: []string{"HOME=/nowhere"}}
	result := task.run(t, "fetch")
	if got := treeOf(t, dir).Get("out/node1" + dir + "/home/f"); got != "644 x\n" {
		t.Errorf("got %q after %s", got, value.Repr(result))
	}
}

func TestFetchGivesANewFileTheModeThatAnsibleDoes(t *testing.T) {
	for _, c := range []struct {
		source, want     string
		overSSH, becomes bool
	}{
		{"600", "600", true, false}, {"400", "600", true, false}, {"4755", "755", true, false}, {"666", "644", true, false},
		{"600", "644", true, true}, {"600", "644", false, false},
	} {
		dir := prepared(t, "touch f; chmod "+c.source+" f")
		args := value.DictOf("src", "f", "dest", "g", "flat", true)
		(&localTask{args: args, dir: dir, link: wire.Link{OverSSH: c.overSSH}, becomes: c.becomes}).run(t, "fetch")
		if got := treeOf(t, dir).Get("g"); got != c.want+" " {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestScriptGetsATerminalWhereSSHGivesOne(t *testing.T) {
	// The loop in the background holds the terminal until it is hung up.
	dir := prepared(t, `cat >s <<'END'
trap '' HUP
while stty size >/dev/null 2>&1 </dev/tty; do sleep 0.1; done &
echo out; echo err >&2; test -t 0 && echo "$TERM"; exit 3
END`)
	for link, want := range map[wire.Link][2]string{
		{OverSSH: true, Terminal: true, TerminalType: "vt100"}: {"out\r\nerr\r\nvt100\r\n", ""},
		{OverSSH: true}: {"out\n", "err\n"},
	} {
		result := (&localTask{args: value.DictOf("cmd", "s"), dir: dir, link: link}).run(t, "script")
		if [2]string{result.GetString("stdout"), result.GetString("stderr")} != want || result.Get("rc") != int64(3) {
			t.Errorf("%+v: got %s", link, value.Repr(result))
		}
	}
}

func TestScriptTakesCreatesAndRemovesLiterally(t *testing.T) {
	dir := prepared(t, "echo true >s; touch x1 'a[1]'")
	for _, c := range []struct {
		option, path string
		runs         bool
	}{{"creates", "x*", true}, {"creates", "~", true}, {"creates", "a[1]", false}, {"removes", "x*", false}, {"removes", "a[1]", true}} {
		if result := (&localTask{args: value.DictOf("cmd", "s", c.option, c.path), dir: dir}).run(t, "script"); isSet(result, "changed") != c.runs {
			t.Errorf("%+v: got %s", c, value.Repr(result))
		}
	}
}

func TestEditsThroughALinkLeaveItsTargetsModeAlone(t *testing.T) {
	for name, args := range map[string][]any{
		"lineinfile": {"line", "b"}, "blockinfile": {"block", "b"}, "replace": {"regexp", "a", "replace", "b"},
	} {
		dir := prepared(t, "echo a >f; ln -s f l")
		for _, changes := range []bool{true, false} {
			result := (&localTask{args: value.DictOf(append(args, "path", "l", "mode", "0600")...), dir: dir}).run(t, name)
			if tree := treeOf(t, dir); result.Get("changed") != changes || !strings.HasPrefix(tree.GetString("f"), "644 ") || tree.Get("l") != "-> f" {
				t.Errorf("%s: got %s and %s", name, value.Repr(result), value.Repr(tree))
			}
		}
	}
}

func TestACopyOnTheHostThatReplacesALinkHasItsSourcesMode(t *testing.T) {
	dir := prepared(t, "echo new >secret; chmod 600 secret; echo old >target; ln -s target link")
	(&localTask{args: value.DictOf("src", "secret", "dest", "link", "remote_src", true), dir: dir}).run(t, "copy")
	if tree := treeOf(t, dir); tree.Get("link") != "600 new\n" || tree.Get("target") != "644 old\n" {
		t.Errorf("got %s", value.Repr(tree))
	}
}
