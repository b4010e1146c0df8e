package pip

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Each line of bounds.txt is a bound, and the versions that Python's packaging library accepts for it.
func TestBoundsAsPackagingJudgesThem(t *testing.T) {
	text, err := os.ReadFile("testdata/bounds.txt")
	if err != nil || len(text) == 0 {
		t.Fatal("no cases: ", err)
	}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		requirement := ParseRequirement("Some_Name[extra] " + words[0] + " ; os_name == 'posix'")
		for version := range strings.FieldsSeq("0.9 1.dev1 1.0a1 1.0b2.dev1 1.0rc1 1 1.0.0+local 1.0.post1 1.0.5 1.1 1.10 2.0 1!0.1") {
			if got := requirement.MetBy("other==1\nsome.name==" + version + "\n"); got != slices.Contains(words[1:], version) {
				t.Errorf("%s %s: got %v", version, words[0], got)
			}
		}
	}
}
