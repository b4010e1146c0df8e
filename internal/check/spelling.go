package check

import (
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-project/slipway/internal/diag"
)

// Nearest returns the known name that is most like name, or "". isSlip says that the two differ by
// a slip of the fingers, rather than as related names do.
func Nearest(name string, known []string) (nearest string, isSlip bool) {
	letters := lettersOf(name)
	candidates := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return letters.differ(other) > 4 })
	slips := slices.DeleteFunc(slices.Clone(candidates), func(other string) bool { return !IsSlip(name, other) })
	if nearest, found := diag.Nearest(name, slips); found {
		return nearest, true
	} else if nearest, found := diag.Nearest(name, candidates); found && diag.EditDistance([]rune(name), []rune(nearest)) <= 2 {
		return nearest, false
	}
	return "", false
}

// letterCounts rule most names out far more cheaply than their edit distance would.
type letterCounts [32]int

func lettersOf(name string) (counts letterCounts) {
	for i := range len(name) {
		counts[name[i]%32]++
	}
	return counts
}

func (counts letterCounts) differ(other string) (total int) {
	for i := range len(other) {
		counts[other[i]%32]--
	}
	for _, n := range counts {
		total += max(n, -n)
	}
	return total
}

// IsSlip reports whether written is likely to be meant mistyped. Names such as ipv4 and ipv6,
// zone_a and zone_b, or min_size and max_size are near each other on purpose.
func IsSlip(written, meant string) bool {
	if written == meant || max(len(written), len(meant)) < 4 {
		return false
	}
	a, b := differingWords(strings.ToLower(written), strings.ToLower(meant))
	if a != b && strings.Map(dropDigit, a) == strings.Map(dropDigit, b) {
		return false
	}
	switch diag.EditDistance([]rune(a), []rune(b)) {
	case 0:
		return true
	case 1:
		return max(len(a), len(b)) > 1
	case 2:
		return min(len(a), len(b)) >= 6 && a[0] == b[0]
	}
	return false
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// differingWords drops the words that both names start or end with.
func differingWords(first, second string) (string, string) {
	a, b := strings.Split(first, "_"), strings.Split(second, "_")
	for len(a) > 1 && len(b) > 1 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 1 && len(b) > 1 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return strings.Join(a, "_"), strings.Join(b, "_")
}
