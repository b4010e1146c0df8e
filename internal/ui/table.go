package ui

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table writes rows to standard output, with their columns lined up.
func (c *Console) Table(rows [][]string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	c.Say(strings.TrimSuffix(text.String(), "\n"))
}
