package yaml

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"

	syntax "go.yaml.in/yaml/v4"
)

// flowIndent is deeper than any block that people write.
const flowIndent = 256

// parseStream returns the documents' syntax. PyYAML lets the lines inside { } and [ ] have any
// indentation, and templates that print YAML rely on it, but our parser refuses a key that is left of
// its block. Such a line is indented and the text read again, which counts only if the line then
// proves to be inside brackets, where indentation means nothing.
func parseStream(data []byte) ([]*syntax.Node, error) {
	documents, err := decodeStream(data)
	complaints := map[int]error{} // by the line that was indented
	for last := 0; ; documents, err = decodeStream(data) {
		load, isSyntax := errors.AsType[*syntax.LoadError](err)
		if !isSyntax || load.Message != "mapping values are not allowed in this context" ||
			load.Mark.Line <= last || load.Mark.Column > flowIndent {
			if isSyntax && complaints[load.Mark.Line] != nil {
				return nil, complaints[load.Mark.Line]
			}
			break
		}
		last, complaints[load.Mark.Line] = load.Mark.Line, err
		data = indentLine(data, last)
	}
	if len(complaints) == 0 || err != nil {
		return documents, err
	}
	for _, document := range documents {
		excuseFlowLines(document, complaints)
	}
	if len(complaints) > 0 {
		return nil, complaints[slices.Min(slices.Collect(maps.Keys(complaints)))]
	}
	return documents, nil
}

func decodeStream(data []byte) (documents []*syntax.Node, _ error) {
	decoder := syntax.NewDecoder(bytes.NewReader(data))
	for {
		var raw syntax.Node
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, &raw)
	}
}

func indentLine(data []byte, line int) []byte {
	start := 0
	for range line - 1 {
		start += bytes.IndexByte(data[start:], '\n') + 1
	}
	return slices.Concat(data[:start], bytes.Repeat([]byte{' '}, flowIndent), data[start:])
}

// excuseFlowLines drops the complaints about lines that hold an item of a flow collection begun above them.
func excuseFlowLines(n *syntax.Node, complaints map[int]error) {
	for _, child := range n.Content {
		if n.Style&syntax.FlowStyle != 0 && child.Line > n.Line {
			delete(complaints, child.Line)
		}
		excuseFlowLines(child, complaints)
	}
}
