package filters

import (
	"cmp"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"math/big"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

// uuidNamespace is the one in which Salt makes UUIDs of names.
const uuidNamespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"

func digestFilters() table {
	filters := table{
		"base64_encode": unary(data.EncodeBase64), "base64_decode": unary(data.DecodeBase64),
		"hmac_compute": binary("string shared_secret", data.HexHMAC),
		"hmac": func(c *jinja.Call) (value.Value, error) {
			var message, secret, signature string
			if err := c.Unpack("string shared_secret challenge_hmac", &message, &secret, &signature); err != nil {
				return nil, err
			}
			return data.IsSigned(message, secret, signature)
		},
		"uuid": unary(func(name string) (value.Value, error) {
			sum := sha1.Sum([]byte(uuidNamespace + name))
			sum[6], sum[8] = sum[6]&0x0f|0x50, sum[8]&0x3f|0x80
			return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]), nil
		}),
		"random_hash": binary("size hash_type??", randomHash), "rand_str": binary("size hash_type??", randomHash),
		"random_str": unary(func(size int) (value.Value, error) {
			size = max(size, 0)
			if err := value.CheckTextSize(size, 1); err != nil {
				return nil, err
			}
			return base64.StdEncoding.EncodeToString(randomBytes(size))[:size], nil
		}),
		"gen_mac": unary(func(prefix string) (value.Value, error) {
			b := randomBytes(3)
			return fmt.Sprintf("%s:%02X:%02X:%02X", prefix, b[0], b[1], b[2]), nil
		}),
		"random_shuffle": binary("value seed?", func(items []value.Value, seed value.Value) (value.Value, error) {
			return data.Sample(items, len(items), seed)
		}),
		"random_sample": func(c *jinja.Call) (value.Value, error) {
			var items []value.Value
			var size int
			var seed value.Value
			if err := c.Unpack("value size seed?", &items, &size, &seed); err != nil {
				return nil, err
			}
			return data.Sample(items, size, seed)
		},
	}
	for _, name := range []string{"md5", "sha1", "sha256", "sha512"} {
		filters[name] = unary(func(v value.Value) (value.Value, error) { return data.Digest(name, v) })
	}
	return filters
}

func randomBytes(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

func randomHash(size int, algorithm string) (value.Value, error) {
	n, err := rand.Int(rand.Reader, big.NewInt(int64(max(size, 0))+1))
	if err != nil {
		return nil, err
	}
	return data.Digest(cmp.Or(algorithm, "md5"), n.String())
}
