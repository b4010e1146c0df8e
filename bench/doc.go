// Package bench times Slipway beside its peers. Run it with "make bench"; docs/performance.md has the method.
package bench
