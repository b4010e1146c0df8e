package process

import "fmt"

// WithUmask returns a command that runs argv under a umask, if there is one. The agent's own
// cannot change, since requests share it.
func WithUmask(mask *uint32, argv []string) []string {
	if mask == nil {
		return argv
	}
	return append([]string{"/bin/sh", "-c", fmt.Sprintf(`umask %03o && exec "$@"`, *mask), "sh"}, argv...)
}
