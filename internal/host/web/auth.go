package web

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

// findCredentials falls back on those in the address, which it removes, and then on ~/.netrc.
func (c *Client) findCredentials(target *url.URL) {
	if given := target.User; given != nil && c.Username == "" {
		c.Username = given.Username()
		c.Password, _ = given.Password()
	}
	if target.User = nil; c.Username == "" && c.UseNetrc {
		text, _ := os.ReadFile(cmp.Or(c.Env.Get("NETRC"), c.Env.ExpandHome("~/.netrc")))
		c.Username, c.Password = netrcLogin(string(text), target.Hostname())
		c.Preemptive = true
	}
}

func netrcLogin(text, host string) (login, password string) {
	var words []string
	for line := range strings.Lines(text) {
		if more, err := shellwords.Split(line); strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		} else if err == nil {
			words = append(words, more...)
		} else {
			words = append(words, strings.Fields(line)...)
		}
	}
	entries, entry := map[string]map[string]string{}, map[string]string{}
	for i := 0; i+1 < len(words); i += 2 {
		switch words[i] {
		case "default":
			entry = map[string]string{}
			entries[""] = entry
			i--
		case "machine":
			entry = map[string]string{}
			entries[words[i+1]] = entry
		default:
			entry[words[i]] = words[i+1]
		}
	}
	if entry = entries[host]; entry == nil {
		entry = entries[""]
	}
	return cmp.Or(entry["login"], entry["user"]), entry["password"]
}

func (c Client) basic() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password))
}

// answer returns the Authorization for a server's challenges, or "" if there is none to give.
func (c Client) answer(challenges []string, method string, target *url.URL) string {
	if c.Username == "" || c.Preemptive {
		return ""
	}
	for _, challenge := range challenges {
		if scheme, parameters, _ := strings.Cut(challenge, " "); strings.EqualFold(scheme, "Digest") {
			return c.digest(parameters, method, target.RequestURI())
		}
	}
	if strings.Contains(strings.ToLower(strings.Join(challenges, ",")), "basic") {
		return c.basic()
	}
	return ""
}

// digest answers a challenge of RFC 7616.
func (c Client) digest(parameters, method, uri string) string {
	given := map[string]string{}
	for _, pair := range regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^\s,]*))`).FindAllStringSubmatch(parameters, -1) {
		given[strings.ToLower(pair[1])] = pair[2] + pair[3]
	}
	algorithm := cmp.Or(given["algorithm"], "MD5")
	digest, err := files.NewHash(strings.ReplaceAll(strings.ToLower(algorithm), "-", ""))
	if err != nil {
		return ""
	}
	sum := func(parts ...string) string {
		digest.Reset()
		digest.Write([]byte(strings.Join(parts, ":")))
		return hex.EncodeToString(digest.Sum(nil))
	}
	secret, subject := sum(c.Username, given["realm"], c.Password), sum(method, uri)
	answer := fmt.Sprintf("Digest username=%q, realm=%q, nonce=%q, uri=%q, algorithm=%s", c.Username, given["realm"], given["nonce"], uri, algorithm)
	if opaque, found := given["opaque"]; found {
		answer += fmt.Sprintf(", opaque=%q", opaque)
	}
	if given["qop"] == "" {
		return answer + fmt.Sprintf(", response=%q", sum(secret, given["nonce"], subject))
	}
	own := rand.Text()
	return answer + fmt.Sprintf(", qop=auth, nc=00000001, cnonce=%q, response=%q", own, sum(secret, given["nonce"], "00000001", own, "auth", subject))
}
