//go:build realhosts

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// BenchmarkGrowth does the controller's own work at two sizes, one ten times the other.
func BenchmarkGrowth(b *testing.B) {
	const size = 1000
	f := newFleet(b, nil)
	table := newTable(b, fmt.Sprintf("work\t%d\t%d\tratio\tcontroller memory", size, 10*size))
	const play, forEach = "- {gather_facts: false, ", "loop: '{{ groups.many }}'}]}"
	for _, work := range [][2]string{
		{"a list built with set_fact", "hosts: localhost, tasks: [{set_fact: {l: '{{ l | default([]) + [item] }}'}, " + forEach},
		{"combine in a loop", "hosts: localhost, tasks: [{set_fact: {d: '{{ d | default({}) | combine({item: 1}) }}'}, " + forEach},
		{"add_host", "hosts: localhost, tasks: [{add_host: {name: 'new{{ item }}', groups: new}, " + forEach},
		{"group_by", "hosts: many, tasks: [{group_by: {key: 'by_{{ inventory_hostname[-1] }}'}, changed_when: false}]}"},
		{"group_by that reads groups", "hosts: many, tasks: [{group_by: {key: big}, when: inventory_hostname in groups.many}]}"},
		{"serial: 1", "hosts: many, serial: 1, tasks: [{debug: {msg: one}}]}"},
	} {
		playbook := filepath.Join(f.dir, "play.yml")
		sshtest.WriteFile(b, playbook, play+work[1])
		among := func(hosts int) contender {
			inventory := filepath.Join(f.dir, "many.ini")
			sshtest.WriteFile(b, inventory, fmt.Sprintf("[many]\nhost[1:%d]\n", hosts))
			return slipway("-i", inventory)
		}
		small := f.timeOf(b, among(size), playbook, "")
		large, peak, _ := f.play(b, among(10*size), playbook, "")
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f s\t%.1f\t%d MiB\n", work[0], small.Seconds(), large.Seconds(), float64(large)/float64(small), peak)
	}
}
