//go:build !nohttp

package modules

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/web"
	"github.com/slipway-project/slipway/internal/value"
)

// checksumListLimit bounds a file of checksums, in bytes.
const checksumListLimit = 16 << 20

func getURLModule() *module.Module {
	return define(module.Spec{
		Name: "get_url", Summary: "Download a file to the host.", CheckMode: true,
		Traits: trait.Repeatable | trait.Batchable,
		Options: httpOptions([]module.Option{
			{Name: "dest", Type: module.Path, Required: true, Doc: "The file to write, or a folder to save it in under the server's name for it."},
			{Name: "checksum", Default: "", Doc: "`ALGORITHM:DIGEST` or `ALGORITHM:URL`. A `dest` that has it is not downloaded again."},
			{Name: "timeout", Type: module.Int, Default: 10, Doc: "Seconds to wait whenever the server is silent."},
			{Name: "tmp_dest", Type: module.Path, Doc: "Must be a folder. The download itself is always staged beside `dest`."},
			{Name: "url_username", Aliases: []string{"username"}, Doc: "The user for Basic or Digest authentication."},
			{Name: "url_password", Aliases: []string{"password"}, Secret: true, Doc: "That user's password."},
			backupOption(),
		}),
	}, describing(runGetURL))
}

// getter is one run of get_url.
type getter struct {
	*task
	client            web.Client
	algorithm, digest string
	result            *value.Dict
}

func runGetURL(t *task) (result *value.Dict, err error) {
	start := time.Now()
	g := &getter{task: t, result: value.DictOf("changed", false, "checksum_dest", nil, "checksum_src", nil, "dest", t.Str("dest"), "url", t.Str("url"))}
	if g.client, err = t.webClient(); err == nil {
		if err = g.readChecksum(); err == nil {
			err = g.converge()
		}
	}
	g.result.Set("elapsed", int(time.Since(start).Seconds()))
	return g.result, err
}

// get returns a reply whose status is 200 or 304.
func (g *getter) get(request web.Request) (*web.Response, error) {
	reply, err := g.client.Do(g.ctx, request)
	if err != nil {
		return nil, errors.New(networkMessage(err))
	}
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusNotModified {
		reply.Body.Close()
		return nil, withKeys(errors.New("Request failed"), "status_code", reply.StatusCode, "response", statusMessage(reply))
	}
	return reply, nil
}

func (g *getter) readChecksum() error {
	if g.Str("checksum") == "" {
		return nil
	}
	algorithm, digest, found := strings.Cut(g.Str("checksum"), ":")
	if !found {
		return errors.New("The checksum parameter has to be in format <algorithm>:<checksum>")
	}
	if list := digest; strings.Contains(list, "://") || strings.HasPrefix(list, "file:") {
		reply, err := g.get(g.webRequest(http.MethodGet, list, nil, g.Bool("force")))
		if err != nil {
			return withKeys(err, "url", list)
		}
		defer reply.Body.Close()
		text, err := io.ReadAll(io.LimitReader(reply.Body, checksumListLimit))
		if err != nil {
			return errors.New(networkMessage(err))
		}
		name := addressName(g.Str("url"))
		if digest = listedChecksum(string(text), name); digest == "" {
			return fmt.Errorf("Unable to find a checksum for file '%s' in '%s'", name, list)
		}
	}
	g.algorithm = algorithm
	g.digest = strings.ToLower(strings.Join(strings.FieldsFunc(digest, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), ""))
	if g.digest == "" || strings.Trim(g.digest, "0123456789abcdef") != "" {
		return errors.New("The checksum format is invalid")
	}
	_, err := files.NewHash(algorithm)
	return err
}

// listedChecksum reads the output of sha256sum, in either of its styles, or a lone digest.
func listedChecksum(list, name string) string {
	if words := strings.Fields(list); len(words) == 1 {
		return words[0]
	}
	for line := range strings.Lines(list) {
		digest, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if tagged, found := strings.CutPrefix(file, "("+name+") = "); found {
			return tagged
		}
		if strings.TrimLeft(strings.TrimLeft(file, " *"), "./") == name {
			return digest
		}
	}
	return ""
}

func (g *getter) converge() error {
	dest, force := g.Str("dest"), g.Bool("force")
	have, _ := files.Stat(g.at(dest))
	if have.IsRegular() && g.digest != "" && !force {
		if sum, _ := files.Checksum(g.at(dest), g.algorithm); sum == g.digest {
			return g.keep(dest)
		}
		force = true
	}
	if scratch := g.Str("tmp_dest"); scratch != "" && !files.Exists(g.at(scratch)) {
		return fmt.Errorf("%s directory does not exist.", scratch)
	} else if scratch != "" && !files.IsDir(g.at(scratch)) {
		return fmt.Errorf("%s is a file but should be a directory.", scratch)
	}
	reply, err := g.get(g.webRequest(map[bool]string{false: http.MethodGet, true: http.MethodHead}[g.Check], g.Str("url"), have, force))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	g.result.Update(value.DictOf("msg", statusMessage(reply), "status_code", reply.StatusCode))
	if reply.StatusCode == http.StatusNotModified {
		g.result.Delete("checksum_dest")
		g.result.Delete("checksum_src")
		return nil
	}
	if strings.HasPrefix(g.Str("url"), "file:") {
		g.result.Set("status_code", nil)
	}
	if have.IsDir() {
		dest = files.Join(dest, downloadName(reply))
		g.result.Set("dest", dest)
	}
	if dir, _ := files.Split(dest); !files.Exists(g.at(dir)) {
		return fmt.Errorf("Destination %s does not exist", dir)
	} else if unix.Access(g.at(dir), unix.W_OK) != nil && !g.Bool("unsafe_writes") {
		return fmt.Errorf("Destination %s is not writable", dir)
	}
	err = g.save(dest, reply.Body)
	if g.Check && err == nil {
		return g.wordPrediction(reply.Body)
	}
	return err
}

// wordPrediction gives check mode's result. It compares dest with the body of the reply, which for a web server is empty.
func (g *getter) wordPrediction(body io.Reader) error {
	digest := sha1.New()
	if _, err := io.Copy(digest, body); err != nil {
		return errors.New(networkMessage(err))
	}
	sum := hex.EncodeToString(digest.Sum(nil))
	g.result.Update(value.DictOf("checksum_src", sum, "changed", g.result.Get("checksum_dest") != sum))
	g.result.Delete("md5sum")
	g.result.Delete("status_code")
	return nil
}

func (g *getter) keep(dest string) error {
	want, err := g.attributes()
	if err != nil {
		return err
	}
	changes, err := g.setAttributes(g.at(dest), want)
	if g.result.Set("msg", "file already exists"); len(changes) > 0 {
		g.result.Update(value.DictOf("changed", true, "msg", "file already exists but file attributes changed"))
	}
	return err
}

func (g *getter) save(dest string, body io.Reader) error {
	verify := func() error { return nil }
	if digest, err := files.NewHash(g.algorithm); err == nil {
		body = io.TeeReader(body, digest)
		verify = func() error {
			if sum := hex.EncodeToString(digest.Sum(nil)); sum != g.digest {
				return fmt.Errorf("The checksum for %s did not match %s; it was %s.", dest, g.digest, sum)
			}
			return nil
		}
	}
	d, err := g.saveDownload(g.at(dest), body, verify)
	g.result.Update(value.DictOf("changed", d.changed, "src", diag.MaskPasswords(g.Str("url")), "checksum_src", orNone(d.sha1),
		"checksum_dest", d.oldSHA1, "md5sum", orNone(d.md5)))
	if d.backup != "" {
		g.result.Set("backup_file", d.backup)
	}
	return err
}
