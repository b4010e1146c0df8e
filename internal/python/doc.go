// Package python is the bridge to the controller's Python, for any language that has plugins.
//
// It finds interpreters and their packages, and runs a Worker: one process that serves calls at the same time,
// each of which may ask the controller questions and can be cancelled. A Codec carries the values of one call.
package python
