//go:build !nohttp

package modules

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/web"
)

// This file has the downloads of modules whose main work is something else.

// download heeds validate_certs if the module has it.
func (t *task) download(address string, header http.Header) (*web.Response, error) {
	client := web.Client{Env: t.env, Timeout: 10 * time.Second, UseNetrc: true, UseProxy: true, Unzip: true}
	client.Insecure = t.Has("validate_certs") && !t.Bool("validate_certs")
	return client.Do(t.ctx, web.Request{Method: http.MethodGet, URL: address, Header: header})
}

func (t *task) openAddress(address string) (io.ReadCloser, error) {
	reply, err := t.download(address, http.Header{"User-Agent": {defaultUserAgent}, "Accept-Encoding": {"identity"}})
	if err != nil {
		return nil, errors.New(networkMessage(err))
	} else if reply.StatusCode != http.StatusOK && !strings.HasPrefix(address, "file:") {
		reply.Body.Close()
		return nil, errors.New(statusMessage(reply))
	}
	return reply.Body, nil
}

func (t *task) downloadArchive(w io.Writer) error {
	reply, err := t.download(t.Str("src"), http.Header{"User-Agent": {defaultUserAgent}})
	if err == nil {
		defer reply.Body.Close()
		if err = errors.New(statusMessage(reply)); reply.StatusCode == http.StatusOK {
			_, err = io.Copy(w, reply.Body)
		}
	}
	if err != nil {
		return fmt.Errorf("Failure downloading %s, %w", t.Str("src"), err)
	}
	return nil
}

func (t *task) downloadPublicKeys(source string) (string, error) {
	reply, err := t.download(source, http.Header{})
	if err == nil {
		defer reply.Body.Close()
		var text []byte
		if text, err = io.ReadAll(http.MaxBytesReader(nil, reply.Body, publicKeysLimit)); err == nil && reply.StatusCode == http.StatusOK {
			return string(text), nil
		} else if err == nil {
			err = errors.New(reply.Status)
		}
	}
	return "", withKeys(fmt.Errorf("Error getting key from: %s", source), "details", err.Error())
}
