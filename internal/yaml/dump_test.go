package yaml_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func TestDumpWritesWhatPyYAMLWrote(t *testing.T) {
	var recorded struct {
		Cases []struct {
			Data, Want string
			Options    struct {
				Indent, Width int
				Canonical     bool
				SortKeys      bool   `json:"sort_keys"`
				AllowUnicode  bool   `json:"allow_unicode"`
				ExplicitStart bool   `json:"explicit_start"`
				ExplicitEnd   bool   `json:"explicit_end"`
				Flow          *bool  `json:"default_flow_style"`
				Style         string `json:"default_style"`
			}
		}
	}
	data, err := os.ReadFile("testdata/dump.json")
	if err == nil {
		err = json.Unmarshal(data, &recorded)
	}
	if err != nil || len(recorded.Cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, c := range recorded.Cases {
		o := c.Options
		options := yaml.DumpOptions{
			Indent: o.Indent, Width: o.Width, Canonical: o.Canonical, KeepOrder: !o.SortKeys, EscapeUnicode: !o.AllowUnicode,
			ExplicitStart: o.ExplicitStart, ExplicitEnd: o.ExplicitEnd, Style: (o.Style + "\x00")[0],
		}
		if o.Flow == nil {
			options.Layout = yaml.FlowLeaves
		} else if *o.Flow {
			options.Layout = yaml.Flow
		}
		v, err := yaml.Decode([]byte(c.Data))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := yaml.Dump(v, options); got != c.Want || err != nil {
			t.Errorf("%q with %+v:\n got %q, %v\nwant %q", c.Data, options, got, err, c.Want)
		}
	}
}

func TestDumpOptionsBeyondPyYAML(t *testing.T) {
	shared := value.NewList("secret")
	got, err := yaml.Dump(value.NewList(shared, shared), yaml.DumpOptions{
		NoAliases: true,
		Represent: func(v value.Value) (value.Value, error) {
			if v == "secret" {
				return yaml.Scalar{Tag: "!vault", Text: "00\n", Style: '|'}, nil
			}
			return v, nil
		},
	})
	if want := strings.Repeat("- - !vault |\n    00\n", 2); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestDumpRefusesWhatYAMLCannotHold(t *testing.T) {
	for _, v := range []value.Value{value.Duration(1), "\xff"} {
		if got, err := yaml.Dump(value.NewList(v), yaml.DumpOptions{}); err == nil {
			t.Errorf("%q was written as %q", v, got)
		}
	}
}
