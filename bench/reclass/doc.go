// Package reclass times the resolving of many nodes, beside a real reclass.
// Run it with "make bench-reclass MODEL=DIR".
package reclass
