package value

import (
	"math"
	"math/big"
)

// Go's math.Pow and math.Log can be a last digit away from the C library's, which Python prints.
// These work in more bits and round once.
const workingBits = 160

// Pow is math.Pow, correctly rounded.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if rough == 0 || math.IsInf(rough, 0) || math.IsNaN(rough) || math.Abs(x) == 1 || y == 0 {
		return rough
	}
	exponent := preciseLog(math.Abs(x))
	result, _ := preciseExp(exponent.Mul(exponent, wide(y))).Float64()
	return math.Copysign(result, rough)
}

// Log is math.Log, correctly rounded.
func Log(x float64) float64 {
	if x <= 0 || x == 1 || math.IsInf(x, 0) || math.IsNaN(x) {
		return math.Log(x)
	}
	result, _ := preciseLog(x).Float64()
	return result
}

// Log10 is math.Log10, correctly rounded.
func Log10(x float64) float64 {
	if x <= 0 || x == 1 || math.IsInf(x, 0) || math.IsNaN(x) {
		return math.Log10(x)
	}
	result, _ := wide(0).Quo(preciseLog(x), preciseLog(10)).Float64()
	return result
}

func wide(x float64) *big.Float { return new(big.Float).SetPrec(workingBits).SetFloat64(x) }

// preciseLog refines math.Log with one step of Halley's method, which triples the correct digits.
func preciseLog(x float64) *big.Float {
	guess := wide(math.Log(x))
	power := preciseExp(guess)
	step := wide(0).Quo(wide(0).Sub(wide(x), power), wide(0).Add(wide(x), power))
	return guess.Add(guess, step.Mul(step, wide(2)))
}

// preciseExp sums the series for a small fraction of x, then squares its way back.
func preciseExp(x *big.Float) *big.Float {
	const halvings, terms = 20, 16
	small := wide(0).SetMantExp(x, -halvings)
	sum, term := wide(1), wide(1)
	for n := 1.0; n <= terms; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), wide(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}
