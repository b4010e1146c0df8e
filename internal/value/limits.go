package value

import "strings"

// Limits on what one operation may build.
const (
	MaxItems     = 10_000_000 // of a list
	MaxTextBytes = 256 << 20
	MaxIntBits   = 1 << 20
	// MaxIntDigits is how many digits Python reads as an int. The time that takes grows with their square.
	MaxIntDigits = 4300
	// MaxValues and MaxDepth bound data as a whole: see Extent.
	MaxValues = 20_000_000
	MaxDepth  = 1000
)

// LimitError is the Kind of the error for input past a limit.
const LimitError = "LimitError"

func tooLarge(what string, limit int, unit string) error {
	return Errorf(LimitError, "%s is limited to %d %s", what, limit, unit)
}

// CheckTextSize refuses to build count pieces of text of size bytes each beyond MaxTextBytes.
func CheckTextSize(count, size int) error {
	if count > 0 && size > MaxTextBytes/count {
		return tooLarge("a string", MaxTextBytes, "bytes")
	}
	return nil
}

// CheckListSize refuses to build count runs of size items each beyond MaxItems.
func CheckListSize(count, size int) error {
	if count > 0 && size > MaxItems/count {
		return tooLarge("a list", MaxItems, "items")
	}
	return nil
}

// WriteText adds s to out, unless that takes it beyond MaxTextBytes.
func WriteText(out *strings.Builder, s string) error {
	size := out.Len() + len(s)
	if size > MaxTextBytes {
		return CheckTextSize(1, size)
	}
	// In its own small steps, a Builder would use five times the limit on its way there.
	if size > out.Cap() && size > 1<<20 {
		room, before := 2*size, out.String()
		if room > MaxTextBytes/2 {
			room = MaxTextBytes
		}
		out.Reset()
		out.Grow(room)
		out.WriteString(before)
	}
	out.WriteString(s)
	return nil
}

// JoinText is strings.Join, unless that would be beyond MaxTextBytes.
func JoinText(texts []string, between string) (string, error) {
	size := len(between) * max(len(texts)-1, 0)
	for _, text := range texts {
		size += len(text)
	}
	if err := CheckTextSize(1, size); err != nil {
		return "", err
	}
	return strings.Join(texts, between), nil
}

// CheckIntDigits refuses to read an int from more than MaxIntDigits characters, a sign aside.
func CheckIntDigits(text string) error {
	if digits, _ := cutSign(text); len(digits) > MaxIntDigits {
		return tooLarge("an integer in text", MaxIntDigits, "digits")
	}
	return nil
}
