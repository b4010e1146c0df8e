package steward

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// etcd is this host's member, reached through its JSON gateway.
type etcd struct{ *http.Client }

func openEtcd() (etcd, error) {
	const dir = kubernetesDir + "/pki/etcd/"
	authority, err := os.ReadFile(dir + "ca.crt")
	if err != nil {
		return etcd{}, err
	}
	login, err := tls.LoadX509KeyPair(dir+"healthcheck-client.crt", dir+"healthcheck-client.key")
	if err != nil {
		return etcd{}, err
	}
	security := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{login}}
	security.RootCAs.AppendCertsFromPEM(authority)
	return etcd{&http.Client{Transport: &http.Transport{TLSClientConfig: security}, Timeout: 30 * time.Minute}}, nil
}

// call sends a request, and gives the answer's decoder to read.
func (e etcd) call(ctx context.Context, path string, body map[string]any, read func(*json.Decoder) error) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://127.0.0.1:2379/v3/"+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := e.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("etcd answered %s with %s: %s", path, response.Status, said)
	}
	return read(json.NewDecoder(response.Body))
}

// snapshot writes the database, which ends with its own checksum.
func (e etcd) snapshot(ctx context.Context, out io.Writer) error {
	return e.call(ctx, "maintenance/snapshot", map[string]any{}, func(answers *json.Decoder) error {
		for {
			var part struct {
				Result struct{ Blob []byte }
				Error  json.RawMessage
			}
			if err := answers.Decode(&part); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			} else if part.Error != nil {
				return fmt.Errorf("etcd broke the snapshot off: %s", part.Error)
			}
			if _, err := out.Write(part.Result.Blob); err != nil {
				return err
			}
		}
	})
}

// each visits every key below a folder, and returns the revision at which it finished.
func (e etcd) each(ctx context.Context, folder string, visit func(key string, stored []byte)) (revision string, err error) {
	// The byte after the slash ends the range.
	from, end := []byte(folder+"/"), []byte(folder+"0")
	for {
		var page struct {
			Header struct{ Revision string }
			Kvs    []struct{ Key, Value []byte }
			More   bool
		}
		body := map[string]any{"key": from, "range_end": end, "limit": 50}
		if err := e.call(ctx, "kv/range", body, func(answer *json.Decoder) error { return answer.Decode(&page) }); err != nil {
			return "", err
		}
		for _, pair := range page.Kvs {
			visit(string(pair.Key), pair.Value)
			from = append(pair.Key, 0)
		}
		if !page.More {
			return page.Header.Revision, nil
		}
	}
}

// order sends a request whose answer says nothing.
func (e etcd) order(ctx context.Context, path string, body map[string]any) error {
	return e.call(ctx, path, body, func(*json.Decoder) error { return nil })
}
