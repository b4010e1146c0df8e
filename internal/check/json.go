package check

import (
	"encoding/json"
	"io"
)

type jsonFinding struct {
	Severity string `json:"severity"`
	Rule     Rule   `json:"rule"`
	Message  string `json:"message"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Source   string `json:"source"`
	Name     string `json:"name"`
	Nearest  string `json:"nearest"`
	Hint     string `json:"hint"`
}

// WriteJSON writes the findings as one object.
func WriteJSON(w io.Writer, findings []Finding) error {
	listed := make([]jsonFinding, len(findings))
	for i, f := range findings {
		listed[i] = jsonFinding{f.Severity.String(), f.Rule, f.Message, f.Pos.File, f.Pos.Line, f.Pos.Column, f.Source, f.Token, f.Nearest, f.Hint}
	}
	return encode(w, object{"errors": Count(findings, Error), "warnings": Count(findings, Warning), "findings": listed})
}

type object = map[string]any

func encode(w io.Writer, document object) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
