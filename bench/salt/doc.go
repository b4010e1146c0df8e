// Package salt times a converged state.sls of examples/salt-states, beside a real salt-call.
// Run it with "make bench-salt BENCH_SALT=PROGRAM".
package salt
