package cri

import (
	"slices"
	"testing"
)

func TestReadingAMessage(t *testing.T) {
	fixedAndNumber := message{1<<3 | fixed64, 1, 2, 3, 4, 5, 6, 7, 8, 2<<3 | varint, 0xac, 0x02}
	whole := slices.Concat(fixedAndNumber, field(6, field(1, message("a"))), field(6, field(1, message("b"))))
	if parts := whole.all(6); whole.number(2) != 300 || len(parts) != 2 || parts[0].text(1) != "a" || whole.text(9) != "" {
		t.Errorf("got %d and %q", whole.number(2), parts)
	}
	for end := range whole {
		if whole[:end].part(6).text(1) == "b" {
			t.Errorf("the first %d bytes hold the last field", end)
		}
	}
}
