package filters

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func urlFilters() table { return table{"urlsplit": splitURLFilter, "urldecode": decodeURL} }

func urlTests() table {
	return table{
		"uri": uriTest(func(urlParts) bool { return true }),
		"url": uriTest(func(u urlParts) bool { return u.netloc != "" || u.scheme == "file" }),
		"urn": uriTest(func(u urlParts) bool { return u.scheme == "urn" }),
	}
}

// urlParts is what Python's urlsplit finds. Unlike net/url, it takes almost any text.
type urlParts struct{ scheme, netloc, path, query, fragment string }

func splitURL(s string) (u urlParts, err error) {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	s = strings.TrimLeftFunc(s, func(r rune) bool { return r <= ' ' })
	s = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(s)
	if scheme, rest, found := strings.Cut(s, ":"); found {
		if scheme = strings.ToLower(scheme); strings.IndexAny(scheme, letters) == 0 && strings.Trim(scheme, letters+"0123456789+-.") == "" {
			u.scheme, s = scheme, rest
		}
	}
	s, u.fragment, _ = strings.Cut(s, "#")
	u.path, u.query, _ = strings.Cut(s, "?")
	if rest, found := strings.CutPrefix(u.path, "//"); found {
		u.netloc, _, _ = strings.Cut(rest, "/")
		u.path = rest[len(u.netloc):]
	}
	if strings.ContainsAny(u.netloc, "[]") {
		host, _ := u.hostAndPort()
		if address, err := netip.ParseAddr(host); err != nil || !address.Is6() || !strings.Contains(u.netloc, "["+host+"]") {
			return u, filterError("Invalid IPv6 URL")
		}
	}
	return u, nil
}

func (u urlParts) hostAndPort() (host, port string) {
	address := u.netloc[strings.LastIndexByte(u.netloc, '@')+1:]
	if bracketed, found := strings.CutPrefix(address, "["); found {
		host, port, _ = strings.Cut(bracketed, "]")
		return host, strings.TrimPrefix(port, ":")
	}
	host, port, _ = strings.Cut(address, ":")
	return host, port
}

func splitURLFilter(c *jinja.Call) (value.Value, error) {
	var url string
	var wanted value.Value
	if err := c.Unpack("value query?", &url, &wanted); err != nil {
		return nil, err
	}
	u, err := splitURL(url)
	if err != nil {
		return nil, err
	}
	parts := value.DictOf("fragment", u.fragment, "hostname", nil, "netloc", u.netloc, "password", nil, "path", u.path,
		"port", nil, "query", u.query, "scheme", u.scheme, "username", nil)
	host, port := u.hostAndPort()
	if name, _, _ := strings.Cut(host, "%"); host != "" {
		parts.Set("hostname", strings.ToLower(name)+host[len(name):])
	}
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		parts.Set("port", number)
	} else if port != "" {
		return nil, filterError("Port could not be cast to an integer from 0 to 65535: %s", value.Repr(port))
	}
	if at := strings.LastIndexByte(u.netloc, '@'); at >= 0 {
		name, password, hasPassword := strings.Cut(u.netloc[:at], ":")
		if parts.Set("username", name); hasPassword {
			parts.Set("password", password)
		}
	}
	if !value.Truthy(wanted) {
		return parts, nil
	}
	part, known, _ := parts.Lookup(wanted)
	if !known {
		return nil, filterError("urlsplit: unknown URL component: %s", value.Str(wanted))
	}
	return part, nil
}

func decodeURL(c *jinja.Call) (value.Value, error) {
	var s string
	if err := c.Unpack("string", &s); err != nil {
		return nil, err
	}
	pieces := strings.Split(strings.ReplaceAll(s, "+", " "), "%")
	data := []byte(pieces[0])
	for _, piece := range pieces[1:] {
		if b, err := hex.DecodeString(piece[:min(2, len(piece))]); err == nil && len(b) == 1 {
			data = append(append(data, b...), piece[2:]...)
		} else {
			data = append(data, "%"+piece...)
		}
	}
	return jinja.Decode(value.Bytes(data), "utf-8", "replace")
}

func uriTest(holds func(urlParts) bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var subject jinja.Any
		var schemes value.Value
		if err := c.Unpack("value schemes?", &subject, &schemes); err != nil || value.Defined(subject.Value) != nil {
			return false, err
		}
		v := subject.Value
		s, isText := value.AsString(v)
		u, err := splitURL(s)
		allowed, _ := value.Contains(schemes, u.scheme)
		return (isText || !value.Truthy(v)) && err == nil && holds(u) && (allowed || !value.Truthy(schemes)), nil
	}
}
