// Package change is the one door through which a host is changed.
//
// A request's context carries its Door, so code that has the context cannot forget check mode. Code that
// changes a host describes the change, and hands it to Apply, Produce or ApplyOrPredict together with
// the function that makes it. In check mode that function is not called.
package change

import "strings"

// Kind is a way of changing a host.
type Kind string

// The kinds of change.
const (
	KindWrite      Kind = "write"
	KindTree       Kind = "tree"
	KindRemove     Kind = "remove"
	KindRename     Kind = "rename"
	KindAttributes Kind = "attributes"
	KindProgram    Kind = "program"
	KindCommand    Kind = "command"
	KindKernel     Kind = "kernel"
	KindAPI        Kind = "api"
)

// Change describes one change. Its Words may hold secrets, as a command line may.
type Change struct {
	Kind Kind
	// Words are paths, a command line, or the method and address of a request.
	Words []string
}

func (c Change) String() string { return string(c.Kind) + " " + strings.Join(c.Words, " ") }

// Write describes the creation or replacement of a file, a link, or a folder and what it holds.
func Write(path string) Change { return Change{KindWrite, []string{path}} }

// Tree describes changes anywhere in a folder that are not announced one by one, as those of tar or git.
func Tree(dir string) Change { return Change{KindTree, []string{dir}} }

// Remove describes the removal of a path.
func Remove(path string) Change { return Change{KindRemove, []string{path}} }

// Rename describes a move, which replaces whatever is at its destination.
func Rename(from, to string) Change { return Change{KindRename, []string{from, to}} }

// Attributes describes a change to a file's owner, mode, times, flags or label.
func Attributes(path string) Change { return Change{KindAttributes, []string{path}} }

// Program describes the run of a program that changes something.
func Program(argv ...string) Change { return Change{KindProgram, argv} }

// Command describes the run of a program of the user's choosing, of whose effects nothing is known.
func Command(argv ...string) Change { return Change{KindCommand, argv} }

// Kernel describes a change to the running kernel, made through one of its files.
func Kernel(path string) Change { return Change{KindKernel, []string{path}} }

// API describes a request that makes a server change something.
func API(method, address string) Change { return Change{KindAPI, []string{method, address}} }
