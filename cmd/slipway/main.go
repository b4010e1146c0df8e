// Slipway builds and runs Kubernetes clusters and the hosts under them, from the files operators already have.
package main

import (
	"os"

	"github.com/slipway-project/slipway/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
