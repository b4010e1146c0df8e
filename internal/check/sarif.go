package check

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// WriteSARIF writes the findings as a SARIF 2.1.0 log. version is Slipway's.
func WriteSARIF(w io.Writer, findings []Finding, version string) error {
	var used []Rule
	rules, results := []object{}, []object{}
	for _, f := range findings {
		if !slices.Contains(used, f.Rule) {
			used, rules = append(used, f.Rule), append(rules, object{"id": f.Rule, "shortDescription": object{"text": f.Rule.summary()}})
		}
		result := object{
			"ruleId": f.Rule, "ruleIndex": slices.Index(used, f.Rule), "level": f.Severity.String(),
			"message": object{"text": strings.TrimSpace(f.Message + "\n" + f.Hint)},
		}
		if f.Pos.File != "" {
			result["locations"] = []object{{"physicalLocation": physicalLocation(f)}}
		}
		results = append(results, result)
	}
	return encode(w, object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "slipway", "version": version, "rules": rules}},
			"columnKind": "unicodeCodePoints", "results": results,
		}},
	})
}

func physicalLocation(f Finding) object {
	address := url.URL{Path: f.Pos.File}
	if filepath.IsAbs(f.Pos.File) {
		address.Scheme = "file"
	}
	location := object{"artifactLocation": object{"uri": address.String()}}
	if f.Pos.Line == 0 {
		return location
	}
	region := object{"startLine": f.Pos.Line}
	if line := []rune(f.Source); f.Pos.Column > 0 && f.Pos.Column <= len(line) {
		if region["startColumn"] = f.Pos.Column; f.Token != "" && strings.HasPrefix(string(line[f.Pos.Column-1:]), f.Token) {
			region["endColumn"] = f.Pos.Column + utf8.RuneCountInString(f.Token)
		}
		location["contextRegion"] = object{"startLine": f.Pos.Line, "snippet": object{"text": f.Source}}
	}
	location["region"] = region
	return location
}
