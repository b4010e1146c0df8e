package charset

import (
	"os/exec"
	"testing"
)

// The bytes are what Python's codecs give.
func TestRoundTrips(t *testing.T) {
	cases := [][3]string{{"Latin_1", "é", "\xe9"}, {"iso-8859-15", "€", "\xa4"}, {"cp437", "é", "\x82"}, {"utf-16", "a", "\xff\xfea\x00"}, {"utf-8-sig", "a", "\xef\xbb\xbfa"}}
	if _, err := exec.LookPath("iconv"); err == nil {
		cases = append(cases, [3]string{"gbk", "你", "\xc4\xe3"})
	}
	for _, c := range cases {
		set, err := Lookup(c[0])
		data, _ := set.Encode(c[1])
		if text, _ := set.Decode(c[2]); err != nil || data != c[2] || text != c[1] {
			t.Errorf("%s: got %q, %q, %v", c[0], data, text, err)
		}
	}
}
