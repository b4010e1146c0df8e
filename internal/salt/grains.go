package salt

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// GrainJudge is a Minion that knows of grains which Salt would have, and which it cannot work out.
type GrainJudge interface {
	// CheckAbsentGrain returns an error if Salt may have the grain although Grains lacks it.
	CheckAbsentGrain(name string) error
}

// CheckGrain refuses to ask for a grain if a default would silently take the place of Salt's value.
// The key may go on below the grain, as "disks:0" does.
func CheckGrain(ctx context.Context, minion Minion, key string) error {
	judge, isJudge := minion.(GrainJudge)
	if !isJudge {
		return nil
	}
	name, _, _ := strings.Cut(key, ":")
	if judge.CheckAbsentGrain(name) == nil {
		return nil
	}
	grains, err := minion.Grains(ctx)
	if err != nil || grains.Has(name) {
		return err
	}
	return judge.CheckAbsentGrain(name) // custom grains have been run by now
}

// CheckedGrains returns a minion's grains as a mapping that refuses what CheckGrain refuses.
func CheckedGrains(minion Minion, grains *value.Dict) value.Mapping {
	if judge, isJudge := minion.(GrainJudge); isJudge {
		return checkedGrains{grains, judge}
	}
	return grains
}

type checkedGrains struct {
	value.Mapping
	judge GrainJudge
}

func (g checkedGrains) Lookup(key value.Value) (value.Value, bool, error) {
	v, found, err := g.Mapping.Lookup(key)
	if found || err != nil {
		return v, found, err
	}
	return nil, false, g.judge.CheckAbsentGrain(value.Str(key))
}
