// Package differential finds Slipway's differences from Ansible. It has only tests, which "make differential" runs.
//
// Seeded generators make small cases. Many are packed into one run of each program, since Ansible is slow to start.
// What each case printed, its variables and the files that it left are compared, and a case that differs is shrunk.
package differential
