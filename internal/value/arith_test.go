package value_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

func mustCompute(t *testing.T, op string, a, b value.Value) value.Value {
	t.Helper()
	result, err := value.Binary(op, a, b)
	if err != nil {
		t.Fatalf("%v %s %v: %v", a, op, b, err)
	}
	return result
}

// Sizes on both sides of 64 bits cross from the fast path to the exact one.
func TestIntegerDivisionRoundsDown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	integer := func() value.Value {
		n := big.NewInt(int64(random.Uint64()) | 1<<40)
		return value.Int(n.Rsh(n.Lsh(n, random.UintN(30)), random.UintN(41)))
	}
	for range 5000 {
		a, b := integer(), integer()
		quotient, rest := mustCompute(t, "//", a, b), mustCompute(t, "%", a, b)
		rebuilt := mustCompute(t, "+", mustCompute(t, "*", quotient, b), rest)
		restSize, _ := value.AsBig(rest)
		divisor, _ := value.AsBig(b)
		if !value.Equal(rebuilt, a) || restSize.CmpAbs(divisor) >= 0 || restSize.Sign()*divisor.Sign() < 0 {
			t.Fatalf("%v and %v give %v, remainder %v", a, b, quotient, rest)
		}
	}
}

func TestFloatsSurviveBeingPrinted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		f := math.Float64frombits(random.Uint64())
		if back, err := value.ParseFloat(value.Repr(f)); err != nil || back != f && !math.IsNaN(f) {
			t.Fatalf("%s was read as %v, %v", value.Repr(f), back, err)
		}
	}
}

func TestPowIsCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		x, n := random.Float64()*20-10, 3+random.IntN(20)
		exact := big.NewRat(1, 1)
		for range n {
			exact.Mul(exact, new(big.Rat).SetFloat64(x))
		}
		if want, _ := exact.Float64(); value.Pow(x, float64(n)) != want {
			t.Fatalf("%v ** %d: got %v, want %v", x, n, value.Pow(x, float64(n)), want)
		}
	}
}
