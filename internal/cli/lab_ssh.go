package cli

import (
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/diag"
)

func (c *labCommands) ssh() *cobra.Command {
	var user string
	command := &cobra.Command{
		Use:     "ssh [flags] HOST [COMMAND...]",
		Short:   "Log in to a host, or run a command there",
		Example: "  slipway lab ssh node1\n  slipway lab ssh node1 systemctl status nginx",
		Args:    checked(cobra.MinimumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			l, err := c.store.Open(c.name)
			if err != nil {
				return err
			}
			host, err := l.Host(args[0])
			if err == nil {
				err = l.CheckReachable(host)
			}
			if err != nil {
				return err
			}
			program, err := exec.LookPath("ssh")
			if err != nil {
				return diag.Errorf(diag.Pos{}, "%w", err).WithHint("install the OpenSSH client")
			}
			words := args[1:]
			if len(words) > 0 && words[0] == "--" {
				words = words[1:]
			}
			destination := []string{"-l", user, "--", l.Address(host).String()}
			return syscall.Exec(program, slices.Concat([]string{"ssh"}, l.SSHOptions(), destination, words), os.Environ())
		},
	}
	command.Flags().StringVarP(&user, "user", "u", "root", "log in as this user")
	command.Flags().SetInterspersed(false) // what follows the host is the command's own
	return command
}
