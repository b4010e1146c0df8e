//go:build !realhosts

package main

import "testing"

type testMain struct{ *testing.M }
