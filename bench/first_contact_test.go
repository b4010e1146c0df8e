//go:build realhosts

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// loopbackBytes counts all traffic so far, in both directions.
func loopbackBytes(b *testing.B) int {
	table, err := os.ReadFile("/proc/net/dev")
	_, row, _ := strings.Cut(string(table), "lo:")
	if err != nil || row == "" {
		b.Fatalf("no figures for the loopback device: %v", err)
	}
	count, _ := strconv.Atoi(strings.Fields(row)[0]) // the kernel writes a number
	return count
}

// BenchmarkFirstContact is a first run on new hosts that share one thin link.
func BenchmarkFirstContact(b *testing.B) {
	f, hosts := newHosts(b)
	sshtest.Shell(b, "ip link set lo mtu 1500 && tc qdisc add dev lo root tbf rate 20mbit burst 32kb latency 2s")
	defer sshtest.Shell(b, "tc qdisc del dev lo root && ip link set lo mtu 65536")
	table := newTable(b, fmt.Sprintf("%d hosts behind 20 Mbit/s\tfirst run\tto Slipway's\ttraffic for each host", len(hosts)))
	var ours float64
	for i, c := range append([]contender{slipway()}, peers(b)...) {
		before := loopbackBytes(b)
		elapsed, _, _ := f.play(b, c, workload(nodeSetup), strconv.Itoa(i))
		if i == 0 {
			ours = elapsed.Seconds()
		}
		each := float64(loopbackBytes(b)-before) / float64(len(hosts))
		fmt.Fprintf(table, "%s\t%.1f s\t%.1f\t%.2f MB\n", c.name, elapsed.Seconds(), elapsed.Seconds()/ours, each/1e6)
	}
}
