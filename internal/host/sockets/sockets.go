// Package sockets lists the host's TCP connections.
package sockets

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// Connection is one TCP socket. IPv4 addresses mapped into IPv6 are given as IPv4.
type Connection struct {
	Local, Remote netip.AddrPort
	State         string
}

// States returns the names of the TCP states, in the kernel's order.
func States() []string {
	return []string{"ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT", "CLOSE", "CLOSE_WAIT", "LAST_ACK", "LISTEN", "CLOSING"}
}

// TCP returns the sockets of this network namespace. It needs Linux's /proc.
func TCP() ([]Connection, error) {
	table, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return nil, fmt.Errorf("cannot list TCP connections: %w", err)
	}
	table6, _ := os.ReadFile("/proc/net/tcp6") // absent without IPv6
	var connections []Connection
	states := States()
	for line := range strings.Lines(string(table) + string(table6)) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		if state, err := strconv.ParseUint(fields[3], 16, 8); err == nil && state >= 1 && int(state) <= len(states) {
			connections = append(connections, Connection{parseEndpoint(fields[1]), parseEndpoint(fields[2]), states[state-1]})
		}
	}
	return connections, nil
}

// parseEndpoint reads an address that the kernel printed as native 32-bit words.
func parseEndpoint(s string) netip.AddrPort {
	words, portText, _ := strings.Cut(s, ":")
	raw, _ := hex.DecodeString(words)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}
