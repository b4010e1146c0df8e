package functions

import (
	"cmp"
	"crypto/hmac"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

// base64Line is the length of a line of MIME's base64.
const base64Line = 76

func hashFunctions() table {
	functions := table{
		"hashutil.base64_b64encode": unary("instr", data.EncodeBase64), "hashutil.base64_b64decode": unary("instr", data.DecodeBase64),
		"hashutil.base64_decodestring": unary("instr", data.DecodeBase64),
		"hashutil.base64_encodestring": unary("instr", func(v value.Value) (value.Value, error) {
			encoded, err := data.EncodeBase64(v)
			var lines strings.Builder
			for line := range slices.Chunk([]byte(value.Str(encoded)), base64Line) {
				lines.WriteString(string(line) + "\n")
			}
			return lines.String(), err
		}),
		"hashutil.digest": binary("instr checksum?", func(v value.Value, algorithm string) (value.Value, error) {
			return data.Digest(cmp.Or(algorithm, "md5"), v)
		}),
		"hashutil.hmac_compute":   binary("string shared_secret", data.HexHMAC),
		"hashutil.hmac_signature": checkSignature(data.IsSigned),
		"hashutil.github_signature": checkSignature(func(message, secret, signature string) (value.Value, error) {
			algorithm, digits, _ := strings.Cut(signature, "=")
			code, err := data.HMAC(algorithm, message, secret)
			return hmac.Equal([]byte(hex.EncodeToString(code)), []byte(digits)), err
		}),
	}
	for _, name := range []string{"md5", "sha256", "sha512"} {
		functions["hashutil."+name+"_digest"] = unary("instr", func(v value.Value) (value.Value, error) { return data.Digest(name, v) })
	}
	return functions
}

func checkSignature(check func(message, secret, signature string) (value.Value, error)) function {
	return func(c *call) (value.Value, error) {
		var message, secret, signature string
		if err := c.bind("string shared_secret challenge_hmac", &message, &secret, &signature); err != nil {
			return nil, err
		}
		return check(message, secret, signature)
	}
}
