package setup

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pyjson"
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
	if fact, ok := parseINI(text); ok {
		return fact, nil
	}
	return nil, fmt.Errorf("error loading facts as JSON or ini - please check content: %s", path)
}

// parseINI reads what Python's configparser does: lower-case names, values that go on over more
// deeply indented lines, a DEFAULT section, and %(name)s references.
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
			filled.Set(key, interpolate(value.Str(text), raw, 0))
		}
		sections.Set(name, filled)
	}
	return sections, true
}

func interpolate(text string, section *value.Dict, depth int) string {
	const maxDepth = 10
	var out strings.Builder
	for out.Len() < process.OutputLimit {
		before, rest, found := strings.Cut(text, "%")
		if out.WriteString(before); !found {
			break
		}
		name, after, closed := strings.Cut(strings.TrimPrefix(rest, "("), ")s")
		if target, known := section.Find(strings.ToLower(name)); known && closed && rest[0] == '(' && depth < maxDepth {
			out.WriteString(interpolate(value.Str(target), section, depth+1))
			text = after
		} else {
			out.WriteByte('%')
			text = strings.TrimPrefix(rest, "%")
		}
	}
	return out.String()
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
