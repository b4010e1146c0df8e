package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	// maxExpansion bounds the hosts that one name with ranges may stand for.
	maxExpansion = 1_000_000
	// maxRangedName bounds the bytes of such a name. One in DNS has at most 253.
	maxRangedName = 300
)

var (
	portPattern    = regexp.MustCompile(`^(?:\[(.+)\]|((?:[^:\[\]]|\[[^\]]*\])*)):([0-9]+)$`)
	rangePattern   = regexp.MustCompile(`(?i)\[(?:[a-z]:[a-z]|[0-9a-f]+:[0-9a-f]+)(?::[0-9]+)?\]`)
	namePattern    = regexp.MustCompile(`^[\pL\pN_](?:[\pL\pN_-]*[\pL\pN])?(?:\.[\pL\pN_](?:[\pL\pN_-]*[\pL\pN])?)*$`)
	bracketPattern = regexp.MustCompile(`^([^\[]*)\[([^\]]*:[^\]]*)\](.*)$`)
)

// ParseAddress splits "host", "host:port" or "[host]:port", where host may hold ranges.
// If text is none of those, it is returned whole and ok is false.
func ParseAddress(text string) (host string, port int, ok bool) {
	host = text
	if parts := portPattern.FindStringSubmatch(text); parts != nil {
		host = parts[1] + parts[2]
		port, _ = strconv.Atoi(parts[3]) // an absurd port fails when it is dialled
	}
	sample := rangePattern.ReplaceAllString(host, "1")
	if _, err := netip.ParseAddr(sample); err != nil && !namePattern.MatchString(sample) {
		return text, 0, false
	}
	return host, port, true
}

// ExpandRanges spells out a name such as web[01:03] or db-[a:f:2].
func ExpandRanges(name string) ([]string, error) {
	parts := bracketPattern.FindStringSubmatch(name)
	if parts == nil {
		return []string{name}, nil
	} else if len(name) > maxRangedName {
		return nil, fmt.Errorf("a host's name with ranges is limited to %d bytes", maxRangedName)
	}
	middles, err := expandRange(strings.Split(parts[2], ":"))
	if err != nil {
		return nil, err
	}
	tails, err := ExpandRanges(parts[3])
	if err != nil {
		return nil, err
	}
	if len(middles)*len(tails) > maxExpansion {
		return nil, errTooMany
	}
	var names []string
	for _, middle := range middles {
		for _, tail := range tails {
			names = append(names, parts[1]+middle+tail)
		}
	}
	return names, nil
}

var errTooMany = fmt.Errorf("host range stands for more than %d hosts", maxExpansion)

func expandRange(bounds []string) (items []string, err error) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	begin, end, step, width := bounds[0], bounds[1], 1, 0
	if len(bounds) > 2 {
		step, _ = strconv.Atoi(bounds[2])
	}
	if begin == "" {
		begin = "0"
	}
	if len(begin) > 1 && begin[0] == '0' {
		width = len(begin)
	}
	first, errFirst := strconv.Atoi(begin)
	last, errLast := strconv.Atoi(end)
	alphabetic := len(begin) == 1 && len(end) == 1 && strings.Contains(letters, begin) && strings.Contains(letters, end)
	if alphabetic {
		first, last = strings.Index(letters, begin), strings.Index(letters, end)
	}
	switch {
	case len(bounds) > 3 || step < 1:
		return nil, errors.New("host range must be begin:end or begin:end:step")
	case end == "":
		return nil, errors.New("host range must specify end value")
	case width > 0 && len(end) != width:
		return nil, errors.New("host range must specify equal-length begin and end formats")
	case alphabetic && first > last:
		return nil, errors.New("host range must have begin <= end")
	case !alphabetic && (errFirst != nil || errLast != nil):
		return nil, errors.New("host range must run between two numbers or two letters")
	case first <= last && uint(last-first)/uint(step) >= maxExpansion:
		return nil, errTooMany
	}
	for i := first; i <= last && i >= first; i += step {
		if alphabetic {
			items = append(items, letters[i:i+1])
		} else {
			items = append(items, fmt.Sprintf("%0*d", width, i))
		}
	}
	return items, nil
}

// ShortName returns a host's name up to its first dot, or the whole of an IP address.
func ShortName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	short, _, _ := strings.Cut(host, ".")
	return short
}
