package minion

import (
	"slices"
	"testing"
)

func TestJobsWithASpecialTimeComeLast(t *testing.T) {
	lines := withJob([]string{"@reboot own"}, []string{"# a", "1 * * * * a"}, false)
	lines = withJob(lines, []string{"# b", "@hourly b"}, true)
	lines = withJob(lines, []string{"# c", cronOff + "@daily c"}, true)
	lines = withJob(lines, []string{"# d", "2 * * * * d"}, false)
	want := []string{"@reboot own", cronHeading, "# a", "1 * * * * a", "# d", "2 * * * * d", "# b", "@hourly b", "# c", cronOff + "@daily c"}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q", lines)
	}
}
