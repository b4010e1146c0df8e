package crontab

import "testing"

func TestJobs(t *testing.T) {
	table := Parse("# job: emptied\r\n# job: kept\r\n@daily a\r\n@hourly b", "# job: ")
	table.SetJob("emptied", "@weekly c")
	table.SetJob("adopted", "@hourly b")
	table.SetJob("twin", "@daily a")
	if want := "# job: emptied\n@weekly c\n# job: kept\n@daily a\n# job: adopted\n@hourly b\n# job: twin\n@daily a\n"; table.String() != want {
		t.Errorf("got %q", table)
	}
	if !table.RemoveJob("kept") || table.RemoveJob("kept") || len(table.Lines) != 6 {
		t.Errorf("after a removal: %q", table)
	}
}
