package transport

import (
	"net"
	"sync/atomic"
)

// watchedStream notes whether a stream broke before this side closed it.
type watchedStream struct {
	net.Conn
	isClosed, brokeFirst atomic.Bool
}

func (w *watchedStream) Read(buffer []byte) (int, error) { return w.note(w.Conn.Read(buffer)) }

func (w *watchedStream) Write(data []byte) (int, error) { return w.note(w.Conn.Write(data)) }

func (w *watchedStream) Close() error {
	w.isClosed.Store(true)
	return w.Conn.Close()
}

func (w *watchedStream) note(count int, err error) (int, error) {
	if err != nil && !w.isClosed.Load() {
		w.brokeFirst.Store(true)
	}
	return count, err
}
