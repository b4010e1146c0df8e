package module

import (
	"fmt"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

func sampleSpec() *Spec {
	return &Spec{Name: "sample", MutuallyExclusive: [][]string{{"port", "ports"}}, Options: []Option{
		{Name: "path", Aliases: []string{"dest"}, Type: Path, Required: true},
		{Name: "force", Type: Bool, Default: true},
		{Name: "follow", Choices: []string{"all", "no", "yes"}},
		{Name: "port", Type: Int},
		{Name: "ports", Type: List, Elements: Int},
		{Name: "labels", Type: Dict},
		{Name: "pin", Type: Int, Secret: true},
	}}
}

func TestBind(t *testing.T) {
	for given, want := range map[string]string{
		`{"dest": 5, "force": "Off"}`:                   `{"force": false, "path": "5"}`,
		`{"path": "a", "follow": true, "port": " 80"}`:  `{"follow": "yes", "force": true, "path": "a", "port": 80}`,
		`{"path": "a", "ports": "1,2", "labels": null}`: `{"force": true, "labels": null, "path": "a", "ports": [1, 2]}`,
		`{"path": "a", "labels": "a=1, b='x y'"}`:       `{"force": true, "labels": {"a": "1", "b": "x y"}, "path": "a"}`,
		`{}`:                                    "missing required arguments: path",
		`{"path": "a", "port": 1, "ports": []}`: "parameters are mutually exclusive: port|ports",
		`{"path": "a", "follow": "some"}`:       "value of follow must be one of: all, no, yes, got: some",
		`{"path": "a", "port": 1.5}`:            "argument 'port' is of type <class 'float'> and we were unable to convert to int: \"1.5\" cannot be converted to an int",
		`{"path": "a", "pin": "hunter2"}`:       "argument 'pin' is not a valid int",
	} {
		args, _ := pyjson.Decode(given)
		bound, err := sampleSpec().Bind(args.(*value.Dict))
		got := fmt.Sprint(err)
		if err == nil {
			got = pyjson.Show(bound, 0)
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

func TestAnUnknownNameGetsAHint(t *testing.T) {
	got := diag.Locate(sampleSpec().CheckNames(value.DictOf("forse", true)))
	const want = "Unsupported parameters for (sample) module: forse. Supported parameters include: follow, force, labels, path, pin, port, ports (dest)."
	if got.Message != want || got.Token != "forse" || got.Hint != "did you mean 'force'?" {
		t.Errorf("got %+v", got)
	}
}
