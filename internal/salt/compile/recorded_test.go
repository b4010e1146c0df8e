package compile_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/functions"
	"github.com/slipway-project/slipway/internal/salt/pillar"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// TestAnswersAsSaltDoes asks the questions at the top of each case, and compares with what
// testdata/record.py got from Salt. SLIPWAY_SALT_CASES names another folder of cases.
func TestAnswersAsSaltDoes(t *testing.T) {
	for _, file := range caseFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			m, questions, answers := openCase(t, file)
			for _, question := range questions {
				compare(t, m, question, answers.GetDict(question))
			}
		})
	}
}

func caseFiles(t testing.TB) []string {
	files := must(filepath.Glob(filepath.Join(cmp.Or(os.Getenv("SLIPWAY_SALT_CASES"), "testdata"), "*.txtar")))
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	return files
}

func openCase(t testing.TB, file string) (m *minion, questions []string, answers *value.Dict) {
	answers = must(pyjson.Decode(string(must(os.ReadFile(strings.TrimSuffix(file, "txtar") + "json"))))).(*value.Dict)
	archive := must(txtar.ParseFile(file))
	m = newMinion(t, archive)
	m.hostAnswers = answers.GetDict("host")
	isComment := func(line string) bool { return line == "" || line[0] == '#' }
	return m, slices.DeleteFunc(strings.Split(string(archive.Comment), "\n"), isComment), answers
}

func compare(t *testing.T, m *minion, question string, want *value.Dict) {
	got, err := m.answer(t.Context(), question)
	switch complaints, failed := value.AsSlice(want.Get("error")); {
	case want == nil:
		t.Errorf("%s: no answer is recorded", question)
	case failed && err == nil:
		t.Errorf("%s: got %.300s, want the error %.300s", question, value.Repr(got), complaints[0])
	case failed:
		// The compiler's messages are Salt's. Those of the renderers are Python's own, with tracebacks.
		for _, complaint := range complaints {
			if text := value.Str(complaint); strings.HasPrefix(question, "sls") && !strings.HasPrefix(text, "Rendering") && !strings.Contains(diag.Render(err), strings.TrimSpace(text)) {
				t.Errorf("%s: got\n%s\nwant %s", question, diag.Render(err), text)
			}
		}
		t.Logf("%s: both fail: %.100v; Salt: %.100s", question, err, complaints[0])
	case err != nil:
		t.Errorf("%s: %s", question, diag.Render(err))
	default:
		plain := must(pyjson.Decode(strings.ReplaceAll(must(pyjson.Encode(got, pyjson.Options{})), m.folder, "")))
		if found := difference(plain, want, ""); found != "" {
			t.Errorf("%s: %s", question, found)
		} else if chunks, _ := value.AsSlice(want.Get("chunks")); want.Has("chunks") {
			t.Logf("%s: %d states and %d templates as on Salt", question, len(chunks), want.GetDict("files").Len())
		}
	}
}

// difference describes the first one. The order of keys counts, other than that of "fun" and the __keys__.
func difference(got, want value.Value, at string) string {
	ordinary := func(d *value.Dict) []string {
		return slices.DeleteFunc(d.Names(), func(name string) bool { return strings.HasPrefix(name, "__") || name == "fun" })
	}
	switch want := want.(type) {
	case *value.Dict:
		if got, _ := got.(*value.Dict); got.Len() == want.Len() && got != nil && slices.Equal(ordinary(got), ordinary(want)) {
			for _, name := range want.Names() {
				if found := difference(got.Get(name), want.Get(name), at+"/"+name); found != "" {
					return found
				}
			}
			return ""
		}
	case *value.List:
		if got, isList := got.(*value.List); isList && len(got.Items) == len(want.Items) {
			for i, item := range want.Items {
				if found := difference(got.Items[i], item, fmt.Sprint(at, "/", i)); found != "" {
					return found
				}
			}
			return ""
		}
	}
	if value.Repr(got) == value.Repr(want) {
		return ""
	}
	return fmt.Sprintf("at %s\n got %.1500s\nwant %.1500s", at, value.Repr(got), value.Repr(want))
}

func (m *minion) answer(ctx context.Context, question string) (*value.Dict, error) {
	switch kind, rest, _ := strings.Cut(question, " "); kind {
	case "pillar":
		tree, err := pillar.Load(ctx, m.renderer, m, m.roots("pillar_roots"))
		return value.DictOf("pillar", tree), err
	case "top":
		top, err := compile.Top(ctx, m.renderer, m)
		return value.DictOf("top", top), err
	case "text":
		text, err := m.renderer.Data(ctx, m, render.Template{Source: strings.ReplaceAll(rest, "⏎", "\n"), Pipeline: "jinja"})
		return value.DictOf("text", text), err
	default:
		return m.states(render.BeginRun(ctx), rest)
	}
}

func (m *minion) states(ctx context.Context, arguments string) (*value.Dict, error) {
	names, exclude, _ := strings.Cut(arguments, " ")
	request := compile.Request{SLS: strings.Split(names, ",")}
	high, err := compile.High(ctx, m.renderer, m, request)
	if err != nil {
		return nil, err
	}
	shown := high.Data()
	if exclude != "" {
		request.Exclude = value.StringList(strings.Split(exclude, ",")).Items
		ctx = render.BeginRun(ctx)
		high = must(compile.High(ctx, m.renderer, m, request))
	}
	chunks, err := high.Chunks()
	low, files := value.NewList(), &value.Dict{}
	for _, chunk := range chunks {
		low.Append(compile.Low(chunk))
		if chunk.State == "file" && chunk.Function == "managed" && chunk.Args.Get("template") == "jinja" && value.Truthy(chunk.Args.Get("source")) {
			text, err := m.managedFile(ctx, chunk)
			if err != nil {
				return nil, err
			}
			files.Set(chunk.Name, text)
		}
	}
	return value.DictOf("high", shown, "chunks", low, "files", files), err
}

func (m *minion) managedFile(ctx context.Context, chunk *salt.Chunk) (value.Value, error) {
	sources, isList := value.AsSlice(chunk.Args.Get("source"))
	if !isList {
		sources = []value.Value{chunk.Args.Get("source")}
	}
	for _, source := range sources {
		if file, err := render.Find(m.Files(), "", value.Str(source)); err == nil {
			variables := chunk.Args.Copy()
			variables.Update(value.DictOf("name", chunk.Name, "source", source))
			variables.Update(pillar.Merge(chunk.Args.GetDict("defaults"), chunk.Args.GetDict("context")))
			return m.renderer.Text(ctx, m, render.Template{Path: file, Context: variables})
		}
	}
	return nil, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newMinion unpacks a case: states/ENV/..., pillar/ENV/... and "minion", which holds the options, grains and pillar.
func newMinion(t testing.TB, archive *txtar.Archive) *minion {
	m := &minion{folder: t.TempDir(), renderer: render.New()}
	m.functions = functions.Local(m.renderer)
	if err := txtar.Write(archive, m.folder); err != nil {
		t.Fatal(err)
	}
	m.options = value.DictOf("id", "web1", "grains", value.DictOf("id", "web1"), "pillar", &value.Dict{})
	for key, name := range map[string]string{"file_roots": "states", "pillar_roots": "pillar"} {
		roots := &value.Dict{}
		for _, env := range must(filepath.Glob(filepath.Join(m.folder, name, "*"))) {
			roots.Set(filepath.Base(env), value.NewList(env))
		}
		m.options.Set(key, roots)
	}
	if text, err := os.ReadFile(filepath.Join(m.folder, "minion")); err == nil {
		m.options.Update(must(yaml.Decode(text)).(*value.Dict))
	}
	return m
}
