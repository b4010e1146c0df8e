package pyre

import "slices"

// Glob is Python's fnmatch.fnmatchcase. Slashes and leading dots are not special.
func Glob(pattern, name string) bool {
	p, s := []rune(pattern), []rune(name)
	// Only the latest star ever needs to take more, so matching is at worst quadratic.
	var afterStar, retry []rune
	for len(s) > 0 {
		if len(p) > 0 && p[0] == '*' {
			p = p[1:]
			afterStar, retry = p, s
		} else if rest, ok := globOne(p, s[0]); ok {
			p, s = rest, s[1:]
		} else if len(retry) > 0 {
			retry = retry[1:]
			p, s = afterStar, retry
		} else {
			return false
		}
	}
	return !slices.ContainsFunc(p, func(r rune) bool { return r != '*' })
}

// globOne matches r against the first element of p, and returns what follows that element.
func globOne(p []rune, r rune) (rest []rune, ok bool) {
	if len(p) == 0 {
		return nil, false
	}
	if p[0] == '[' && len(p) > 2 {
		set, negated := p[1:], p[1] == '!'
		if negated {
			set = set[1:]
		}
		if end := slices.Index(set[1:], ']'); end >= 0 {
			return set[end+2:], inGlobSet(set[:end+1], r) != negated
		}
	}
	return p[1:], p[0] == '?' || p[0] == r
}

func inGlobSet(set []rune, r rune) bool {
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			i += 2
			high = set[i]
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}
