// Package packaging holds what "make dist" runs, and the tests of what it makes.
package packaging
