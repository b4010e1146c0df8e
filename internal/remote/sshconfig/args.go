package sshconfig

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// flagsWithValue are the letters of ssh's options that take a value.
const flagsWithValue = "BbcDEeFIiJLlmOoPpQRSWw"

// commandLine is what ssh's options amount to.
type commandLine struct {
	directives []directive
	configFile string
	// foreign names the first flag that only the system's ssh can honour.
	foreign string
}

func parseCommandLine(args []string) (commandLine, error) {
	var c commandLine
	for len(args) > 0 {
		letters, isFlag := strings.CutPrefix(args[0], "-")
		if !isFlag || letters == "" {
			return c, diag.Errorf(diag.Pos{}, "%q among the SSH arguments is not an option", args[0]).
				WithHint("an option's value needs quotes if it has spaces, as in -o 'ProxyCommand=ssh -W %%h:%%p bastion'")
		}
		args = args[1:]
		for letters != "" {
			letter, value := letters[0], ""
			letters = letters[1:]
			if strings.IndexByte(flagsWithValue, letter) >= 0 {
				if value, letters = letters, ""; value == "" {
					if len(args) == 0 {
						return c, fmt.Errorf("the SSH option -%c needs a value", letter)
					}
					value, args = args[0], args[1:]
				}
			}
			if err := c.addFlag(letter, value); err != nil {
				return c, err
			}
		}
	}
	return c, nil
}

func (c *commandLine) addFlag(letter byte, value string) error {
	option := func(keyword, value string) directive {
		return directive{keyword: keyword, name: "-" + string(letter), args: []string{value}, text: value}
	}
	firstWins := func(keyword string) { c.directives = append(c.directives, option(keyword, value)) }
	lastWins := func(keyword, value string) {
		c.directives = append([]directive{option(keyword, value)}, c.directives...)
	}
	switch letter {
	case 'o':
		d, err := parseLine(value, diag.Pos{})
		if err != nil {
			return err
		}
		if d.keyword == "host" || d.keyword == "match" || d.keyword == "include" {
			return fmt.Errorf("%s cannot be given as an SSH argument", d.name)
		}
		if d.keyword != "" {
			c.directives = append(c.directives, d)
		}
	case 'F':
		c.configFile = value
	case 'i':
		firstWins("identityfile")
	case 'J':
		firstWins("proxyjump")
	case 'l':
		firstWins("user")
	case 'p':
		firstWins("port")
	case 'b':
		lastWins("bindaddress", value)
	case 'c':
		lastWins("ciphers", value)
	case 'm':
		lastWins("macs", value)
	case 'S':
		lastWins("controlpath", value)
	case '4':
		lastWins("addressfamily", "inet")
	case '6':
		lastWins("addressfamily", "inet6")
	case 'A':
		lastWins("forwardagent", "yes")
	case 'a':
		lastWins("forwardagent", "no")
	case 'x':
		lastWins("forwardx11", "no")
	case '2', 'C', 'M', 'k', 'q', 'T', 't':
		// Compression, sharing, silence and terminals are the built-in client's own business.
	default:
		if c.foreign == "" {
			c.foreign = "-" + string(letter)
		}
	}
	return nil
}

// Option returns the arguments that set one option to one value, whatever characters that has.
func Option(keyword, value string) []string {
	return []string{"-o", keyword + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`}
}
