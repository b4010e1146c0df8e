package modules

import (
	"hash"
	"io"
)

// parallelFrom is the size of a write from which a second core pays for its start.
const parallelFrom = 64 << 10

// hashingWriter writes to a writer and to a digest at the same time. Digests take longer than the disk does.
type hashingWriter struct {
	to     io.Writer
	digest hash.Hash
}

func (w hashingWriter) Write(p []byte) (int, error) {
	if len(p) < parallelFrom {
		return io.MultiWriter(w.to, w.digest).Write(p)
	}
	hashed := make(chan struct{})
	go func() {
		w.digest.Write(p)
		close(hashed)
	}()
	defer func() { <-hashed }()
	return w.to.Write(p)
}
