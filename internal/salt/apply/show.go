package apply

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/value"
)

func (r *request) showTop(ctx context.Context) (salt.Return, error) {
	matches, err := r.top(ctx)
	return salt.Return{Value: matches}, err
}

func (r *request) showHigh(ctx context.Context) (salt.Return, error) {
	high, err := r.compile(ctx)
	if err != nil {
		return salt.Return{}, err
	}
	return salt.Return{Value: high.Data()}, nil
}

// showLow turns the requisites around for the top file's states only, as Salt does.
func (r *request) showLow(ctx context.Context) (salt.Return, error) {
	chunks, err := r.chunks(ctx, r.SLS != nil)
	low := value.NewList()
	for _, chunk := range chunks {
		low.Append(compile.Low(chunk))
	}
	return salt.Return{Value: low}, err
}

func (r *request) showStates(ctx context.Context) (salt.Return, error) {
	chunks, err := r.chunks(ctx, false)
	var names []string
	for _, chunk := range chunks {
		if !slices.Contains(names, chunk.SLS) {
			names = append(names, chunk.SLS)
		}
	}
	return salt.Return{Value: value.StringList(names)}, err
}

// slsExists is false for an sls that does not compile, with Salt's retcode for that.
func (r *request) slsExists(ctx context.Context) (salt.Return, error) {
	if _, err := r.compile(ctx); err != nil {
		return salt.Return{Value: false, Code: codeNotCompiled}, context.Cause(ctx)
	}
	return salt.Return{Value: true}, nil
}

func (r *request) idExists(ctx context.Context) (salt.Return, error) {
	chunks, err := r.chunks(ctx, true)
	return salt.Return{Value: !slices.ContainsFunc(words(r.args.Get("ids")), func(id string) bool {
		return !slices.ContainsFunc(chunks, func(c *salt.Chunk) bool { return c.ID == id })
	})}, err
}
