// Package mototest gives a test an imitation of AWS on loopback.
package mototest

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Start runs moto_server from PATH until the test ends. It returns the variables that lead there,
// which it has also made the process's only ones for AWS.
func Start(t *testing.T) map[string]string {
	env := map[string]string{
		"AWS_ENDPOINT_URL": serve(t), "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up-secret",
	}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "EC2_") {
			t.Setenv(name, "") // so that it is put back
			os.Unsetenv(name)
		}
	}
	for name, text := range env {
		t.Setenv(name, text)
	}
	return env
}

func serve(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command("moto_server", "-H", "127.0.0.1", "-p", port)
	server.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	if err := server.Start(); err != nil {
		t.Fatalf("these tests need moto's server: %v", err)
	}
	t.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(100 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			return "http://" + address
		}
	}
	t.Fatal("moto_server did not start")
	return ""
}
