// Package cri asks a host's container runtime which pods it runs. That needs no API server and no crictl.
package cri

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// replyLimit is the kubelet's own, in bytes.
const replyLimit = 16 << 20

// Runtime is the path of a runtime's socket, with or without "unix://".
type Runtime string

// Find returns the runtime that the kubelet's configuration names, or else the first of the usual ones.
func Find() Runtime {
	data, _ := os.ReadFile("/var/lib/kubelet/config.yaml")
	parsed, _ := yaml.Decode(data)
	if config, _ := parsed.(*value.Dict); config.GetString("containerRuntimeEndpoint") != "" {
		return Runtime(config.GetString("containerRuntimeEndpoint"))
	}
	for _, path := range []string{"/run/crio/crio.sock", "/run/cri-dockerd.sock", "/run/k3s/containerd/containerd.sock"} {
		if _, err := os.Stat(path); err == nil {
			return Runtime(path)
		}
	}
	return "/run/containerd/containerd.sock"
}

// Pod is a sandbox that is up.
type Pod struct {
	ID, Name, Namespace string
	Annotations         map[string]string
}

// Container is the latest attempt at one of a pod's containers.
type Container struct {
	ID, LogPath     string
	Running, Exited bool
	Started         time.Time
	ExitCode        int
	// Grace is how long the kubelet lets it take to stop.
	Grace time.Duration
}

// Pods returns the sandboxes that are up. The numbers here and below are those of runtime.v1's fields.
func (r Runtime) Pods(ctx context.Context) (pods []Pod, err error) {
	reply, err := r.call(ctx, "ListPodSandbox", nil)
	for _, item := range reply.all(1) {
		if item.number(3) != 0 {
			continue
		}
		metadata := item.part(2)
		pods = append(pods, Pod{ID: item.text(1), Name: metadata.text(1), Namespace: metadata.text(3), Annotations: item.texts(6)})
	}
	return pods, err
}

// Containers returns a pod's containers by their names.
func (r Runtime) Containers(ctx context.Context, pod Pod) (map[string]Container, error) {
	reply, err := r.call(ctx, "ListContainers", field(1, field(3, message(pod.ID))))
	if err != nil {
		return nil, err
	}
	latest := map[string]message{}
	for _, item := range reply.all(1) {
		if name := item.part(3).text(1); item.number(7) >= latest[name].number(7) {
			latest[name] = item
		}
	}
	containers := map[string]Container{}
	for name, item := range latest {
		reply, err := r.call(ctx, "ContainerStatus", field(1, item.part(1)))
		if err != nil {
			return nil, err
		}
		status := reply.part(1)
		grace, _ := time.ParseDuration(item.texts(9)["io.kubernetes.pod.terminationGracePeriod"] + "s")
		containers[name] = Container{ID: item.text(1), LogPath: status.text(15), Running: status.number(3) == 1, Exited: status.number(3) == 2,
			Started: time.Unix(0, int64(status.number(5))), ExitCode: int(int32(status.number(7))), Grace: grace}
	}
	return containers, nil
}

// Stop ends a pod and its containers.
func (r Runtime) Stop(ctx context.Context, pod Pod) error {
	return change.Apply(ctx, change.API("StopPodSandbox", pod.ID), func() error {
		_, err := r.call(ctx, "StopPodSandbox", field(1, message(pod.ID)))
		return err
	})
}

// call makes one gRPC request.
func (r Runtime) call(ctx context.Context, method string, request message) (_ message, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the container runtime at %s: %w", r, err)
		}
	}()
	transport := &http.Transport{Protocols: &http.Protocols{}, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", strings.TrimPrefix(string(r), "unix://"))
	}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(request))), request...)
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/runtime.v1.RuntimeService/"+method, bytes.NewReader(frame))
	if err != nil {
		return nil, err
	}
	out.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	reply, err := transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if frame, err = io.ReadAll(io.LimitReader(reply.Body, replyLimit)); err != nil {
		return nil, err
	}
	const frameHeader = 5
	if cmp.Or(reply.Trailer.Get("Grpc-Status"), reply.Header.Get("Grpc-Status")) != "0" || len(frame) < frameHeader {
		return nil, errors.New(cmp.Or(reply.Trailer.Get("Grpc-Message"), reply.Header.Get("Grpc-Message"), "its reply is incomplete"))
	}
	return frame[frameHeader:], nil
}
