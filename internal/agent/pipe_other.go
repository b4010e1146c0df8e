//go:build !linux

package agent

import "os"

func widenPipe(*os.File) {}
