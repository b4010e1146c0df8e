package image

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

const mirrorVariable = "SLIPWAY_LAB_MIRROR"

var debootstrapDefault = regexp.MustCompile(`(?m)^DEF_MIRROR="(.+)"`)

// Mirror returns the Debian mirror to use: the one that the environment names, else the machine's own,
// else debootstrap's default.
func Mirror() string {
	if mirror := os.Getenv(mirrorVariable); mirror != "" {
		return mirror
	}
	release, _ := os.ReadFile("/etc/os-release")
	targets, _ := exec.Command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)").Output()
	if mirror := pickMirror(string(release), string(targets)); mirror != "" {
		return mirror
	}
	return debootstrapMirror()
}

func debootstrapMirror() string {
	program, _ := exec.LookPath("debootstrap") // its absence is reported where it is needed
	script, _ := os.ReadFile(program)
	if match := debootstrapDefault.FindSubmatch(script); match != nil {
		return string(match[1])
	}
	return ""
}

// pickMirror takes the source of the machine's own release. It finds none on another system than Debian.
func pickMirror(osRelease, targets string) string {
	facts := strings.Fields(strings.ReplaceAll(osRelease, `"`, ""))
	fallback := ""
	for line := range strings.Lines(targets) {
		fields := strings.Fields(line)
		if !slices.Contains(facts, "ID=debian") || len(fields) != 3 || fields[2] != "main" || !strings.HasPrefix(line, "http") ||
			fields[1] != "stable" && !slices.Contains(facts, "VERSION_CODENAME="+fields[1]) {
			continue
		}
		// Other vendors use Debian's release names too.
		mirror := strings.TrimSuffix(fields[0], "/")
		if strings.HasSuffix(mirror, "/debian") {
			return mirror
		}
		fallback = cmp.Or(fallback, mirror)
	}
	return fallback
}

// Source is the line of sources.list for the mirror.
func Source(suite string) string { return "deb " + Mirror() + " " + suite + " main" }

func withoutPassword(mirror string) string {
	if parsed, err := url.Parse(mirror); err == nil {
		return parsed.Redacted()
	}
	return mirror
}

// aptProxy returns the variables for the proxy that the environment, or else the machine's apt, uses.
func aptProxy() []string {
	var env []string
	for _, scheme := range []string{"http", "https", "no"} {
		proxy := os.Getenv(scheme + "_proxy")
		if proxy == "" && scheme != "no" {
			output, _ := exec.Command("apt-config", "dump", "--format", "%v%n", "Acquire::"+scheme+"::Proxy").Output()
			if proxy, _, _ = strings.Cut(string(output), "\n"); !strings.Contains(proxy, "://") {
				continue
			}
		}
		env = append(env, scheme+"_proxy="+proxy)
	}
	return env
}
