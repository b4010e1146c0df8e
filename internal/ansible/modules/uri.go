//go:build !nohttp

package modules

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/charset"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// contentLimit bounds a reply that uri returns as a value, in bytes.
const contentLimit = 64 << 20

func uriModule() *module.Module {
	return define(module.Spec{
		Name: "uri", Summary: "Make an HTTP request from the host.",
		Traits: trait.Rule(uriTraits), Async: true,
		Options: httpOptions([]module.Option{
			{Name: "method", Default: "GET", Doc: "The HTTP method."},
			{Name: "body", Type: module.Raw, Doc: "What to send: text, or data for `body_format` to encode."},
			{Name: "body_format", Default: "raw", Choices: []string{"form-urlencoded", "json", "raw", "form-multipart"}, Doc: "How `body` is encoded."},
			{Name: "src", Type: module.Path, Doc: "A file to send as the body."},
			{Name: "remote_src", Type: module.Bool, Default: false, Doc: "Find the files to send on the host, not on the controller."},
			{Name: "status_code", Type: module.List, Elements: module.Int, Default: value.NewList(int64(http.StatusOK)), Doc: "The statuses that count as success."},
			{Name: "return_content", Type: module.Bool, Default: false, Doc: "Return the reply as `content`. JSON is always returned as `json`."},
			{Name: "dest", Type: module.Path, Doc: "A file or folder to save the reply in."},
			{Name: "follow_redirects", Default: "safe", Choices: []string{"all", "no", "none", "safe", "urllib2", "yes"}, Doc: "Which redirects to follow; `safe` means those of GET and HEAD."},
			{Name: "creates", Type: module.Path, Doc: "Do nothing if this path exists."},
			{Name: "removes", Type: module.Path, Doc: "Do nothing unless this path exists."},
			{Name: "timeout", Type: module.Int, Default: 30, Doc: "Seconds to wait whenever the server is silent."},
			{Name: "unix_socket", Type: module.Path, Doc: "A socket to connect to instead of the address's host."},
			{Name: "ca_path", Type: module.Path, Doc: "A PEM file of the only authorities to trust."},
			{Name: "url_username", Aliases: []string{"user"}, Doc: "The user for Basic or Digest authentication."},
			{Name: "url_password", Aliases: []string{"password"}, Secret: true, Doc: "That user's password."},
			{Name: "_uploads", Type: module.List, Doc: "The name that each file of the request stands for."},
		}),
		MutuallyExclusive: [][]string{{"body", "src"}},
	}, describing(runURI))
}

func runURI(t *task) (*value.Dict, error) {
	method := strings.ToUpper(t.Str("method"))
	if method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return nil, errors.New("Parameter 'method' needs to be a single word in uppercase, like GET or POST.")
	}
	if path, reason := t.alreadyDone(); reason != "" {
		return value.DictOf("stdout", "skipped, since '"+path+"' "+reason, "changed", false), nil
	}
	client, err := t.webClient()
	if err != nil {
		return nil, err
	}
	have, _ := files.Stat(t.at(t.Str("dest")))
	request := t.webRequest(method, t.Str("url"), have, t.Bool("force"))
	release, err := t.attachBody(&request)
	if err != nil {
		return nil, withKeys(err, "elapsed", 0)
	}
	defer release()
	start := time.Now()
	// Any request may change its server. None can be predicted, which is why check mode skips this module.
	reply, err := change.ApplyOrPredict(t.ctx, change.API(method, request.URL),
		func() (*web.Response, error) { return client.Do(t.ctx, request) },
		func() (*web.Response, error) { return nil, errors.ErrUnsupported })
	result := value.DictOf("redirected", false, "url", t.Str("url"), "status", -1, "elapsed", int(time.Since(start).Seconds()), "changed", false)
	if err != nil {
		if result.Set("msg", networkMessage(err)); t.Bool("return_content") {
			result.Set("content", "")
		}
	} else {
		defer reply.Body.Close()
		if err := t.readReply(reply, result); err != nil {
			return result, err
		}
	}
	if status := result.Get("status"); !t.accepts(status) {
		return result, fmt.Errorf("Status code was %d and not %s: %s", status, value.Repr(t.Args.Get("status_code")), result.GetString("msg"))
	}
	return result, nil
}

func (t *task) accepts(status value.Value) bool {
	return slices.Contains(t.Strings("status_code"), value.Str(status))
}

func (t *task) readReply(reply *web.Response, result *value.Dict) error {
	describeReply(reply, t.Str("url"), result)
	mediaType, parameters, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	format := mediaType[strings.LastIndexAny(mediaType, "/+")+1:]
	isJSON := format == "json" || format == "javascript"
	var body io.Reader = reply.Body
	if isJSON || t.Bool("return_content") {
		data, err := io.ReadAll(io.LimitReader(body, contentLimit+1))
		if err != nil {
			return errors.New(networkMessage(err))
		}
		body = io.MultiReader(bytes.NewReader(data), body)
		if len(data) <= contentLimit {
			t.addContent(result, string(data), parameters["charset"], isJSON)
		} else if t.Bool("return_content") || !t.Has("dest") {
			return fmt.Errorf("the reply is larger than the limit of %d MiB; save it with dest instead", contentLimit>>20)
		}
	}
	dest := t.Str("dest")
	if dest == "" {
		return nil
	}
	if files.IsDir(t.at(dest)) {
		dest = files.Join(dest, downloadName(reply))
	}
	if result.Set("path", dest); !t.accepts(int64(reply.StatusCode)) || reply.StatusCode == http.StatusNotModified {
		return nil
	}
	_, err := t.saveDownload(t.at(dest), body, func() error { return nil })
	result.Set("changed", err == nil)
	return err
}

func (t *task) addContent(result *value.Dict, text, encoding string, isJSON bool) {
	if known, err := charset.Lookup(encoding); err == nil {
		if decoded, err := known.Decode(text); err == nil {
			text = decoded
		}
	}
	if t.Bool("return_content") {
		result.Set("content", text)
	}
	if !isJSON {
		return
	}
	if parsed, err := pyjson.Decode(text); err == nil {
		result.Set("json", parsed)
	}
}

// describeReply makes each header a key of the result, except those that would let a server steer
// the play.
func describeReply(reply *web.Response, asked string, result *value.Dict) {
	reserved := []string{"failed", "skipped", "unreachable", "rc", "warnings", "deprecations", "exception", "diff", "path", "dest", "json", "content", "results"}
	if reply.Close {
		reply.Header.Set("Connection", "close") // net/http takes these two out
	}
	if reply.TransferEncoding != nil {
		reply.Header["Transfer-Encoding"] = reply.TransferEncoding
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
		key := strings.ReplaceAll(strings.ToLower(name), "-", "_")
		if !result.Has(key) && !slices.Contains(reserved, key) && !strings.HasPrefix(strings.TrimLeft(key, "_"), "ansible_") {
			result.Set(key, strings.Join(reply.Header[name], ", "))
		}
	}
	if next, err := reply.Location(); err == nil {
		result.Set("location", next.String())
	}
	if reply.StatusCode/100 == 2 {
		cookies := &value.Dict{}
		var pairs []string
		for _, cookie := range reply.Cookies {
			cookies.Set(cookie.Name, cookie.Value)
		}
		for name, text := range cookies.All() {
			pairs = append(pairs, value.Str(name)+"="+value.Str(text))
		}
		result.Update(value.DictOf("cookies_string", strings.Join(pairs, "; "), "cookies", cookies))
	}
	result.Update(value.DictOf("redirected", reply.URL != asked, "url", reply.URL, "status", reply.StatusCode, "msg", statusMessage(reply)))
}

// uriTraits trusts HTTP's promise that GET and HEAD change nothing.
func uriTraits(args *value.Dict) trait.Set {
	method := strings.ToUpper(args.GetString("method"))
	if args.Get("dest") == nil && (method == "GET" || method == "HEAD") {
		return trait.ReadsOnly | trait.Repeatable
	}
	return 0
}
