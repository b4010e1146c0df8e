package value

// Limits on what one operation may build.
const (
	MaxItems     = 10_000_000 // of a list
	MaxTextBytes = 256 << 20
	MaxIntBits   = 1 << 20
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
