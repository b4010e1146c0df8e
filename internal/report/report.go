// Package report makes one HTML page of a recorded run. The page needs no other file and no network.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"

	"github.com/slipway-project/slipway/internal/record"
)

var (
	//go:embed page.html
	page string
	//go:embed page.css
	style string
	//go:embed timeline.js
	timelineScript string
	//go:embed page.js
	pageScript string
)

// HTML returns the page. The run is in it as JSON, which its script only ever shows as text, and its
// policy lets no other script run and nothing be fetched.
func HTML(run *record.History) ([]byte, error) {
	layout, err := template.New("page").Parse(page)
	if err != nil {
		return nil, err
	}
	script := `"use strict";` + timelineScript + pageScript
	var out bytes.Buffer
	err = layout.Execute(&out, map[string]any{
		"Run": newModel(run), "Style": template.CSS(style), "Script": template.JS(script),
		"Policy": "default-src 'none'; style-src " + allowed(style) + "; script-src " + allowed(script),
	})
	return out.Bytes(), err
}

func allowed(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
