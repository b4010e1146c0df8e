// Package plantest tests plans and undoing on lab hosts, through the built program. "make test-lab" runs it.
package plantest
