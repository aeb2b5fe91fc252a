// Package report is the saved form of a diagnosis, and the ways to show it.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"cldoctor/checks"
)

// SchemaVersion changes only when a key is removed or changes its meaning.
const SchemaVersion = 2

// Report is one JSON document.
type Report struct {
	SchemaVersion int `json:"schema_version"`
	// Tool is the version of cldoctor that wrote the findings.
	Tool     string `json:"cldoctor"`
	Redacted bool   `json:"redacted"`
	// Omitted says what a saved report leaves out of a person's own work.
	Omitted string `json:"omitted,omitempty"`
	// FromFile means that the remedies are those of a saved file, and not this cldoctor's.
	FromFile bool `json:"remedies_from_file,omitempty"`
	checks.Result
}

// New wraps a diagnosis.
func New(result *checks.Result, version string) *Report {
	return &Report{SchemaVersion: SchemaVersion, Tool: version, Result: *result}
}

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
)

// Formats lists them all.
var Formats = []Format{Text, JSON, Markdown, JUnit}

var formatsByExtension = map[string]Format{
	".json": JSON, ".md": Markdown, ".markdown": Markdown, ".xml": JUnit, ".txt": Text, ".log": Text,
}

// FormatOf goes by a file's extension.
func FormatOf(path string) (Format, error) {
	if format, known := formatsByExtension[strings.ToLower(filepath.Ext(path))]; known {
		return format, nil
	}
	return "", fmt.Errorf("cannot tell the format of %s: end its name in .json, .md, .xml (JUnit) or .txt", path)
}

// Write writes the report in a format. style matters only for text.
func (r *Report) Write(w io.Writer, format Format, style Style) error {
	switch format {
	case JSON:
		return WriteJSON(w, r)
	case JUnit:
		return r.writeJUnit(w)
	case Markdown:
		_, err := io.WriteString(w, r.markdown())
		return err
	}
	_, err := io.WriteString(w, r.text(style))
	return err
}

// WriteJSON writes a value indented, with nothing in it that a terminal would act on.
func WriteJSON[T any](w io.Writer, value T) error {
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder has escaped what lies below DEL, and one \u escape holds no more than 16 bits.
	const del, highestEscape = 0x7F, 0xFFFF
	invisible := func(r rune) bool { return r >= del && r <= highestEscape && !unicode.IsGraphic(r) }
	_, err := io.WriteString(w, escapeWhere(data.String(), invisible))
	return err
}
