// Package conformance runs Ansible's own integration tests against Slipway. It has only tests, which "make conformance" runs.
package conformance
