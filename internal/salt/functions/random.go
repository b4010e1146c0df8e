package functions

import (
	"cmp"
	"crypto/rand"
	"math/big"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyrandom"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

func randomFunctions() table {
	return table{
		"random.get_str": randomText,
		"random.hash": binary("value algorithm?", func(v value.Value, algorithm string) (value.Value, error) {
			return data.Digest(cmp.Or(algorithm, "sha512"), v)
		}),
		"random.str_encode": binary("value encoder?", func(v value.Value, encoder string) (value.Value, error) {
			if encoder != "" && encoder != "base64" {
				return nil, failure("the encoder '%s' is not supported", encoder)
			}
			return data.EncodeBase64(v)
		}),
		"random.rand_int": func(c *call) (value.Value, error) {
			var seed value.Value
			start, end := 1, 10
			if err := c.bind("start? end? seed?", &start, &end, &seed); err != nil {
				return nil, err
			}
			return randomInt(seed, start, end+1)
		},
		"random.seed": func(c *call) (value.Value, error) {
			var seed value.Value = c.minion.ID()
			limit := 10
			if err := c.bind("range? hash??", &limit, &seed); err != nil {
				return nil, err
			}
			return randomInt(seed, 0, limit)
		},
		"random.shuffle": binary("value seed?", func(items []value.Value, seed value.Value) (value.Value, error) {
			return data.Sample(items, len(items), seed)
		}),
		"random.sample": func(c *call) (value.Value, error) {
			var items []value.Value
			var size int
			var seed value.Value
			if err := c.bind("value size seed?", &items, &size, &seed); err != nil {
				return nil, err
			}
			return data.Sample(items, size, seed)
		},
	}
}

func randomInt(seed value.Value, start, stop int) (value.Value, error) {
	if stop <= start {
		return nil, value.Errorf("ValueError", "empty range for randrange()")
	}
	random, err := pyrandom.New(seed)
	if err != nil {
		return nil, err
	}
	return start + random.Index(stop-start), nil
}

func randomText(c *call) (value.Value, error) {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	classes := []string{letters, strings.ToUpper(letters), "0123456789", "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " \t\n\r\v\f"}
	length, alphabet, wanted, printable := 20, "", []bool{true, true, true, true, false}, false
	err := c.bind("length? chars?? lowercase? uppercase? digits? punctuation? whitespace? printable?",
		&length, &alphabet, &wanted[0], &wanted[1], &wanted[2], &wanted[3], &wanted[4], &printable)
	if err = cmp.Or(err, value.CheckTextSize(max(length, 0), 1)); err != nil {
		return nil, err
	}
	choices := []rune(alphabet)
	for i, class := range classes {
		if alphabet == "" && (printable || wanted[i]) {
			choices = append(choices, []rune(class)...)
		}
	}
	if len(choices) == 0 {
		return nil, failure("there are no characters to choose from")
	}
	var text strings.Builder
	for range length {
		i, err := rand.Int(rand.Reader, big.NewInt(int64(len(choices))))
		if err != nil {
			return nil, err
		}
		text.WriteRune(choices[i.Int64()])
	}
	return text.String(), nil
}
