package services

import (
	"maps"
	"testing"

	"github.com/slipway-project/slipway/internal/host/process"
)

func TestReadStatus(t *testing.T) {
	for status, want := range map[process.Result]bool{
		{Stdout: "stopwatch is running\n"}:          true,
		{Stdout: "stopwatch is not running\n"}:      false,
		{Stdout: "stopwatch dead but pid exists\n"}: false,
		{Stdout: "table\nstop\nlines\n"}:            true,
		{Stdout: "running", Code: 3}:                false,
		{}:                                          true,
	} {
		if got, err := readStatus("stopwatch", status); got != want || err != nil {
			t.Errorf("%+v: got %t, %v", status, got, err)
		}
	}
	if _, err := readStatus("demo", process.Result{Code: 127}); err == nil {
		t.Error("a script that cannot run has a status")
	}
}

func TestOnlyCommandsSpanLines(t *testing.T) {
	got := parseProperties("Description={ open\nExecStart={ path=/bin/sh ; a=1\nb=2 }\nId=x.service\n")
	if want := map[string]string{"Description": "{ open", "ExecStart": "{ path=/bin/sh ; a=1\nb=2 }", "Id": "x.service"}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
