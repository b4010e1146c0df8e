package record

import (
	"errors"
	"sync"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

var errOnlyLooking = errors.New("the request is only being compared with the record")

// Parcel notes the files in the first request of some work, such as a rendered template. They can
// be worked out again without asking the host, and so compared. A nil Parcel lets everything pass.
type Parcel struct {
	holdsBack bool
	first     sync.Once
	digest    string
}

// Inspect returns an error if the request must not be sent.
func (p *Parcel) Inspect(request *wire.Request) error {
	if p == nil {
		return nil
	}
	p.first.Do(func() {
		var sums []value.Value
		for _, file := range request.Files {
			sums = append(sums, file.SHA1)
		}
		if sums != nil {
			p.digest = Digest(sums...)
		}
	})
	if p.holdsBack {
		return errOnlyLooking
	}
	return nil
}

// Digest is for Work.Files.
func (p *Parcel) Digest() string { return p.digest }
