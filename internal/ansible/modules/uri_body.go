//go:build !nohttp

package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// attachBody gives the request its body and Content-Type. The body is good until release is called.
func (t *task) attachBody(request *web.Request) (release func(), err error) {
	body, contentType := t.Args.Get("body"), "application/x-www-form-urlencoded"
	text, isText := value.AsString(body)
	if raw, isBytes := body.(value.Bytes); isBytes {
		text, isText = string(raw), true
	}
	format := t.Str("body_format")
	if format == "json" {
		contentType = "application/json"
	}
	switch {
	case t.Str("src") != "":
	case format == "form-multipart":
		if text, contentType, err = t.multipartBody(body); err != nil {
			return nil, fmt.Errorf("failed to parse body as form-multipart: %w", err)
		}
		request.Header.Del("Content-Type")
	case isText:
	case format == "json":
		text, err = pyjson.Encode(body, pyjson.Options{})
	case body == nil && format == "raw":
		return func() {}, nil
	case format == "form-urlencoded":
		text, err = formBody(body)
	default:
		err = fmt.Errorf("a body of type %s needs a body_format such as json", value.TypeName(body))
	}
	if request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", contentType)
	}
	if t.Str("src") == "" {
		request.Body = io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
		return func() {}, err
	}
	file, size, err := scratch.Unnamed(t.env.TempDir(), t.fileToSend(t.Str("src")))
	if err != nil {
		return nil, fmt.Errorf("Unable to open source file %s: %w", t.Str("src"), err)
	}
	request.Body = io.NewSectionReader(file, 0, size)
	return func() { file.Close() }, nil
}

// fileToSend returns a writer of a file that came with the request, or else is on the host.
func (t *task) fileToSend(name string) func(io.Writer) error {
	if index := slices.Index(t.Strings("_uploads"), name); index >= 0 {
		return t.upload(index)
	}
	if t.Has("_uploads") && t.Has("src") { // src has been expanded since it was listed
		return t.upload(0)
	}
	return files.FromFile(t.at(name))
}

func formBody(body value.Value) (string, error) {
	pairs, _ := value.AsSlice(body)
	if fields, isDict := body.(*value.Dict); isDict {
		for name, given := range fields.All() {
			pairs = append(pairs, value.Tuple{name, given})
		}
	}
	var encoded []string
	for _, item := range pairs {
		pair, _ := value.AsSlice(item)
		if len(pair) != 2 {
			return "", errors.New("failed to parse body as form_urlencoded: too many values to unpack, or too few: each item must be a name and a value")
		}
		values, isList := value.AsSlice(pair[1])
		if !isList {
			values = pair[1:]
		}
		for _, v := range values {
			if v != nil {
				encoded = append(encoded, url.QueryEscape(value.Str(pair[0]))+"="+url.QueryEscape(value.Str(v)))
			}
		}
	}
	return strings.Join(encoded, "&"), nil
}

func (t *task) multipartBody(body value.Value) (text, contentType string, err error) {
	fields, isDict := body.(*value.Dict)
	if !isDict {
		return "", "", fmt.Errorf("Mapping is required, cannot be type %s", value.TypeName(body))
	}
	var out strings.Builder
	form := multipart.NewWriter(&out)
	for _, name := range slices.Sorted(slices.Values(fields.Names())) {
		if err := t.addPart(form, name, fields.Get(name)); err != nil {
			return "", "", err
		}
	}
	err = form.Close()
	return out.String(), form.FormDataContentType(), err
}

func (t *task) addPart(form *multipart.Writer, name string, given value.Value) error {
	field, isDict := given.(*value.Dict)
	if text, isText := value.AsString(given); isText {
		field = value.DictOf("content", text, "mime_type", "text/plain")
	} else if !isDict {
		return fmt.Errorf("value must be a string, or mapping, cannot be type %s", value.TypeName(given))
	} else if !value.Truthy(field.Get("content")) && field.GetString("filename") == "" {
		return errors.New("at least one of filename or content must be provided")
	}
	filename, disposition := field.GetString("filename"), fmt.Sprintf(`form-data; name="%s"`, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", "%0D", "\n", "%0A").Replace(name))
	write := files.FromText(value.Str(field.Get("content")))
	if filename != "" {
		if disposition = multipart.FileContentDisposition(name, filepath.Base(filename)); !value.Truthy(field.Get("content")) {
			write = t.fileToSend(filename)
		}
	}
	guessed, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(filename)), ";")
	part, err := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {disposition}, "Content-Type": {cmp.Or(field.GetString("mime_type"), guessed, "application/octet-stream")},
	})
	if err != nil {
		return err
	}
	return write(part)
}
