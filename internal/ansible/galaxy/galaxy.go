// Package galaxy installs, lists and builds roles and collections, leaving the files that ansible-galaxy would.
package galaxy

import (
	"os"
	"regexp"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Reporter hears of progress.
type Reporter interface {
	Say(text string)
	Warn(text string)
}

// Options are the choices of the command line.
type Options struct {
	Force, ForceWithDeps, NoDeps, IgnoreErrors bool
	Upgrade, Pre, Offline                      bool
	IgnoreCerts                                bool
}

// Client fetches roles and collections. Close removes what it has downloaded.
type Client struct {
	Reporter
	Options
	Servers []*Server
	scratch string
}

// Close removes the client's temporary files.
func (c *Client) Close() error { return os.RemoveAll(c.scratch) }

func (c *Client) forced() bool { return c.Force || c.ForceWithDeps }

func (c *Client) tempDir() (dir string, err error) {
	if c.scratch == "" {
		if c.scratch, err = os.MkdirTemp("", "slipway-galaxy-"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(c.scratch, "")
}

var (
	userPattern  = regexp.MustCompile(`://[^/\s]*@`)
	queryPattern = regexp.MustCompile(`(://[^\s?]*)\?[^\s'"]*`)
)

// redact takes the user, the password and the query out of every URL in text.
func redact(text string) string {
	return queryPattern.ReplaceAllString(userPattern.ReplaceAllString(text, "://"), "$1")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readYAML(path string) (*yaml.Node, error) {
	data, err := bounded.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return yaml.Parse(data, path, yaml.Dialect{})
}

func dumpYAML(data value.Value) ([]byte, error) {
	text, err := yaml.Dump(data, yaml.DumpOptions{})
	return []byte(text), err
}

// textOf returns a scalar as text, which is empty if it is absent or null.
func textOf(node *yaml.Node) string {
	if node.IsNull() {
		return ""
	}
	return value.Str(node.Value)
}
