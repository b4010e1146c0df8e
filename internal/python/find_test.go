package python

import "testing"

func TestThePythonOfALauncher(t *testing.T) {
	for head, want := range map[string]string{
		"#!/opt/venv/bin/python3.12\nimport sys":                        "/opt/venv/bin/python3.12",
		"#! /usr/bin/python3 -sP\n":                                     "/usr/bin/python3",
		"#!/usr/bin/env python3\n":                                      "python3",
		"#!/bin/sh\n'''exec' \"/long/path/bin/python\" \"$0\" \"$@\"\n": "/long/path/bin/python",
		"#!/bin/sh\nexec slipway play\n":                                "",
		"\x7fELF python":                                                "",
	} {
		got := ""
		if match := launcherPattern.FindStringSubmatch(head); match != nil {
			got = match[1]
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", head, got, want)
		}
	}
}
