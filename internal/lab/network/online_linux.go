package network

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// CheckOnline says what the machine lacks to give a lab a way out.
func CheckOnline() error {
	if _, err := exec.LookPath("nft"); err != nil {
		return diag.Errorf(diag.Pos{}, "an online lab needs nft, which is not installed").WithHint("install the package nftables")
	}
	// Turning it on would change how the whole machine behaves, and could not safely be undone.
	if setting, _ := os.ReadFile("/proc/sys/net/ipv4/ip_forward"); strings.TrimSpace(string(setting)) != "1" {
		return diag.Errorf(diag.Pos{}, "an online lab needs this machine to forward packets, and it does not").
			WithHint("turn that on with: sysctl net.ipv4.ip_forward=1")
	}
	return nil
}

// dropTable adds the table before it deletes it, which is how nft deletes one that may not exist.
func (n Network) dropTable() string {
	return fmt.Sprintf("add table ip %[1]s\ndelete table ip %[1]s\n", n.Link)
}

func (n Network) masquerade() error {
	return nft(n.dropTable() + fmt.Sprintf(`table ip %s {
		chain out {
			type nat hook postrouting priority 100
			ip saddr %[2]s ip daddr != %[2]s masquerade
		}
	}
	`, n.Link, n.Subnet))
}

func (n Network) unmasquerade() error { return nft(n.dropTable()) }

func nft(script string) error {
	cmd := exec.Command("nft", "-f", "-")
	cmd.Stdin = strings.NewReader(script)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("nft: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
