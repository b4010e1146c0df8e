package filters

import (
	"io"
	"math"
	"os"

	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// resultTests returns the tests on what a task registered.
func (p *plugins) resultTests() table {
	field := func(name string) jinja.Func {
		return p.resultTest(name, func(result *value.Dict) (value.Value, error) {
			if v, found := result.Find(name); found {
				return v, nil
			}
			return false, nil
		})
	}
	failed, unreachable, skipped := field("failed"), field("unreachable"), field("skipped")
	changed, succeeded := p.resultTest("changed", hasChanged), negated(failed)
	return table{
		"failed": failed, "failure": failed, "succeeded": succeeded, "success": succeeded, "successful": succeeded,
		"unreachable": unreachable, "reachable": negated(unreachable), "changed": changed, "change": changed,
		"skipped": skipped, "skip": skipped, "started": p.asyncTest("started"), "finished": p.asyncTest("finished"),
		"timedout": p.resultTest("timedout", func(result *value.Dict) (value.Value, error) {
			return value.Truthy(result.GetDict("timedout").Get("period")), nil
		}),
	}
}

func (p *plugins) resultTest(name string, read func(*value.Dict) (value.Value, error)) jinja.Func {
	return unary(func(v value.Value) (value.Value, error) {
		result, isMapping, err := value.AsDict(v)
		if err != nil {
			return nil, err
		} else if !isMapping {
			return nil, filterError("The '%s' test expects a dictionary", name)
		}
		answer, err := read(result)
		if p.Modern {
			answer = value.Truthy(answer)
		}
		return answer, err
	})
}

func negated(test jinja.Func) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		answer, err := test(c)
		return !value.Truthy(answer), err
	}
}

func hasChanged(result *value.Dict) (value.Value, error) {
	if changed, found := result.Find("changed"); found {
		return changed, nil
	}
	items, _ := value.AsSlice(result.Get("results"))
	for _, item := range items {
		if d, ok := item.(*value.Dict); ok && value.Truthy(d.Get("changed")) {
			return true, nil
		}
	}
	return false, nil
}

func (p *plugins) asyncTest(name string) jinja.Func {
	return p.resultTest(name, func(result *value.Dict) (value.Value, error) {
		state, found := result.Find(name)
		if !found {
			p.warn("The '%s' test expects an async task, but a non-async task was tested", name)
			return true, nil
		} else if p.Modern {
			return state, nil
		}
		return value.Equal(state, int64(1)), nil
	})
}

func (p *plugins) valueTests() table {
	isNaN := unary(func(v value.Value) (value.Value, error) {
		f, _ := v.(float64)
		return math.IsNaN(f), nil
	})
	return table{
		"match": p.regexTest("match"), "search": p.regexTest("search"), "regex": p.regexTest(""),
		"version": versionTest, "version_compare": versionTest,
		"any": quantifier(true), "all": quantifier(false), "truthy": truthTest(true), "falsy": truthTest(false),
		"subset": subsetTest(false), "issubset": subsetTest(false), "superset": subsetTest(true), "issuperset": subsetTest(true),
		"contains": contains, "nan": isNaN, "isnan": isNaN,
		"vault_encrypted": isVaulted,
		"vaulted_file":    vaultedFile,
	}
}

func contains(c *jinja.Call) (value.Value, error) {
	var container value.Value
	var item jinja.Any
	if err := c.Unpack("seq value", &container, &item); err != nil {
		return nil, err
	}
	return value.Contains(container, item.Value)
}

func vaultedFile(c *jinja.Call) (value.Value, error) {
	var name string
	if err := c.Unpack("value", &name); err != nil {
		return nil, err
	}
	const headerBytes = 64
	var header []byte
	file, err := os.Open(name)
	if err == nil {
		defer file.Close()
		header, err = io.ReadAll(io.LimitReader(file, headerBytes))
	}
	if err != nil {
		return nil, filterError("Cannot test if the file %s is a vault: %v", value.Repr(name), err)
	}
	return vault.IsEncrypted(header), nil
}
