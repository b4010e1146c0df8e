package process

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const transactionInterval = 50 * time.Millisecond

// AwaitPackageManagers returns once no package manager runs in a command's session. A signal in the middle
// of a transaction leaves packages half configured, whichever script or module has started it.
func AwaitPackageManagers(session int) {
	for runsPackageManager(session) {
		time.Sleep(transactionInterval)
	}
}

func runsPackageManager(session int) bool {
	managers := []string{"apt", "apt-get", "aptitude", "dpkg", "rpm", "dnf", "dnf5", "microdnf", "tdnf", "yum", "zypper", "apk", "pacman"}
	files, _ := filepath.Glob("/proc/[0-9]*/stat") // only Linux has them
	return slices.ContainsFunc(files, func(file string) bool {
		// The line is "PID (NAME) STATE PARENT GROUP SESSION ...", and the name may hold brackets.
		data, _ := os.ReadFile(file)
		line := string(data)
		open, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
		if open < 0 || end < open || !slices.Contains(managers, line[open+1:end]) {
			return false
		}
		fields := strings.Fields(line[end+1:])
		return len(fields) > 3 && fields[0] != "Z" && fields[3] == strconv.Itoa(session)
	})
}
