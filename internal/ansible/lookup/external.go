package lookup

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func (c *call) shell(plugin, command string) (string, error) {
	process := exec.CommandContext(c.Context(), "/bin/sh", "-c", command)
	process.Dir, process.Stderr = c.BaseDir(), os.Stderr
	endWithChildren(process)
	stdout, err := process.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := process.Start(); err != nil {
		return "", err
	}
	// The shell's children may keep the pipe open after the shell has been killed.
	defer context.AfterFunc(c.Context(), func() { stdout.Close() })()
	output, unread := io.ReadAll(stdout)
	err = process.Wait()
	if c.Context().Err() != nil {
		return "", c.Context().Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("lookup_plugin.%s(%s) returned %d", plugin, command, exit.ExitCode())
	}
	return string(output), cmp.Or(err, unread)
}

// endWithChildren lets an interrupt end all that a command has started. On a terminal the command stays in our own
// group, since it may ask for a password there, and Ctrl-C reaches the whole group.
func endWithChildren(process *exec.Cmd) {
	if terminal, err := os.Open("/dev/tty"); err == nil {
		terminal.Close()
		return
	}
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}

func pipe(c *call) ([]value.Value, error) {
	return c.each(func(command string) (value.Value, error) {
		output, err := c.shell("pipe", command)
		return strings.TrimRightFunc(output, value.IsSpace), err
	})
}

func lines(c *call) ([]value.Value, error) {
	return c.gather(func(command string) ([]value.Value, error) {
		output, err := c.shell("lines", command)
		return value.StringList(jinja.SplitLines(output, false)).Items, err
	})
}

func fetchURL(c *call) ([]value.Value, error) {
	client, err := c.httpClient()
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	return c.gather(func(address string) ([]value.Value, error) {
		body, err := c.get(client, address)
		if err != nil || !c.flag("split_lines", true) {
			return []value.Value{body}, err
		}
		return value.StringList(jinja.SplitLines(body, false)).Items, nil
	})
}

func (c *call) httpClient() (*http.Client, error) {
	seconds, err := strconv.ParseFloat(c.text("timeout", "10"), 64)
	if err != nil {
		return nil, fmt.Errorf("timeout must be a number of seconds: %w", err)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: !c.flag("validate_certs", true)}}
	if c.flag("use_proxy", true) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if path := c.text("ca_path", ""); path != "" {
		pem, err := os.ReadFile(path)
		if transport.TLSClientConfig.RootCAs = x509.NewCertPool(); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.Join(fmt.Errorf("no certificate in %s", path), err)
		}
	}
	client := &http.Client{Transport: transport, Timeout: time.Duration(seconds * float64(time.Second))}
	if c.text("follow_redirects", "") == "none" || !c.flag("follow_redirects", true) {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client, nil
}

func (c *call) get(client *http.Client, address string) (string, error) {
	request, err := http.NewRequestWithContext(c.Context(), http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", c.text("http_agent", "ansible-httpget"))
	for name, v := range c.options.GetDict("headers").All() {
		request.Header.Set(value.Str(name), value.Str(v))
	}
	if c.flag("force", false) {
		request.Header.Set("Cache-Control", "no-cache")
	}
	if user := c.text("username", ""); user != "" {
		request.SetBasicAuth(user, c.text("password", ""))
	}
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("Failed lookup url for %s : %w", request.URL.Redacted(), err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("Received HTTP error for %s : HTTP Error %s", request.URL.Redacted(), response.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, bounded.FileSize))
	return string(body), err
}
