package setup

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// localFacts reads fact_path. A file that cannot be used becomes its own error message.
func localFacts(p *probe) {
	local := &value.Dict{}
	if p.factPath != "" {
		for _, path := range files.Glob(p.Env.Resolve(p.factPath), "*.fact") {
			fact, err := p.localFact(path)
			if err != nil {
				fact, p.warnings = err.Error(), append(p.warnings, err.Error())
			}
			local.Set(strings.ReplaceAll(filepath.Base(path), ".fact", ""), fact)
		}
	}
	p.set("local", local)
}

func (p *probe) localFact(path string) (value.Value, error) {
	info, err := files.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("Could not stat fact (%s): %w", path, err)
	}
	var text string
	if info.Permissions()&0o100 == 0 {
		text = p.Read(path)
	} else if ran, err := p.Env.Run(p.request, path); err != nil {
		return nil, fmt.Errorf("Could not execute fact script (%s): %w", path, err)
	} else if text = ran.Stdout; ran.Code != 0 {
		return nil, fmt.Errorf("Failure executing fact script (%s), rc: %d, err: %s", path, ran.Code, ran.Stderr)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	if fact, err := pyjson.Decode(text); err == nil {
		return fact, nil
	}
	sections, ok := parseINI(text)
	if !ok {
		return nil, fmt.Errorf("error loading facts as JSON or ini - please check content: %s", path)
	}
	if err := resolveINI(sections); err != nil {
		return nil, fmt.Errorf("error loading facts as ini - please check content: %s (%w)", path, err)
	}
	return sections, nil
}

// parseINI reads what Python's configparser does: lower-case names, and values that go on over
// more deeply indented lines.
func parseINI(text string) (*value.Dict, bool) {
	sections := &value.Dict{}
	var section *value.Dict
	var key, gap string
	keyIndent := 0
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		indent, separator := strings.Index(line, content), strings.IndexAny(content, "=:")
		switch {
		case content == "":
			gap += "\n"
			continue
		case content[0] == '#' || content[0] == ';':
			continue
		case key != "" && indent > keyIndent:
			section.Set(key, section.GetString(key)+gap+"\n"+content)
		case content[0] == '[' && strings.LastIndexByte(content, ']') > 1:
			name := content[1:strings.LastIndexByte(content, ']')]
			if sections.Has(name) {
				return nil, false
			}
			section, key = &value.Dict{}, ""
			sections.Set(name, section)
		case section == nil || separator <= 0:
			return nil, false
		default:
			if key, keyIndent = strings.ToLower(strings.TrimSpace(content[:separator])), indent; section.Has(key) {
				return nil, false
			}
			section.Set(key, strings.TrimSpace(content[separator+1:]))
		}
		gap = ""
	}
	return sections, true
}

// resolveINI applies the DEFAULT section, and fills in %(name)s references.
func resolveINI(sections *value.Dict) error {
	defaults := sections.GetDict("DEFAULT")
	sections.Delete("DEFAULT")
	for _, name := range sections.Names() {
		raw, filled := sections.GetDict(name), &value.Dict{}
		for key, text := range defaults.All() {
			if !raw.Has(value.Str(key)) {
				raw.Set(key, text)
			}
		}
		for key, text := range raw.All() {
			var out strings.Builder
			if err := interpolate(&out, value.Str(text), raw, 0); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			filled.Set(key, out.String())
		}
		sections.Set(name, filled)
	}
	return nil
}

func interpolate(out *strings.Builder, text string, section *value.Dict, depth int) error {
	const maxDepth = 10
	for depth <= maxDepth && out.Len() < process.OutputLimit {
		before, rest, found := strings.Cut(text, "%")
		if out.WriteString(before); !found {
			return nil
		}
		if text, found = strings.CutPrefix(rest, "%"); found {
			out.WriteByte('%')
			continue
		}
		name, after, closed := strings.Cut(strings.TrimPrefix(rest, "("), ")s")
		if !closed || rest[0] != '(' || !section.Has(strings.ToLower(name)) {
			return errors.New("a % must be doubled, or start a reference such as %(name)s")
		}
		if err := interpolate(out, section.GetString(strings.ToLower(name)), section, depth+1); err != nil {
			return err
		}
		text = after
	}
	return errors.New("its references go too deep")
}

// foreignFacts adds what another tool, where it is installed, prints as JSON.
func (p *probe) foreignFacts(tool string, args ...string) {
	report, ok := p.Output(p.request, tool, args...)
	if !ok && len(args) > 1 {
		report, _ = p.Output(p.request, tool, args[1:]...) // facter without Puppet
	}
	if parsed, _ := pyjson.Decode(report); parsed != nil {
		found, _ := parsed.(*value.Dict)
		p.found.Update(found)
	}
}
