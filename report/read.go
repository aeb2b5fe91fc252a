package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is far above the report of a machine with dozens of devices.
const MaxSize = 32 << 20

// Read reads a saved JSON report. Its errors read as the rest of a sentence about the file.
func Read(source io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	switch data = bytes.TrimSpace(data); {
	case err != nil:
		return nil, fmt.Errorf("cannot be read: %w", err)
	case len(data) >= MaxSize-1:
		return nil, fmt.Errorf("is above the limit of %d MiB for a report", MaxSize>>20)
	case len(data) == 0:
		return nil, errors.New("is empty")
	case bytes.IndexByte(data, 0) >= 0:
		return nil, errors.New("is binary, or UTF-16 without a byte-order mark: save it as UTF-8")
	case data[0] != '{' && data[0] != '[':
		return nil, errors.New("is not JSON: only a report saved with -o FILE.json can be read again")
	}

	var document any
	decoder := json.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("is cut off before its end: copy it again")
	} else if syntax, bad := errors.AsType[*json.SyntaxError](err); bad {
		return nil, fmt.Errorf("is not valid JSON in line %d: %w", 1+bytes.Count(data[:syntax.Offset-1], []byte("\n")), err)
	}
	top, _ := document.(map[string]any)
	switch version, _ := top["schema_version"].(float64); {
	case version > SchemaVersion && (top["cldoctor"] != nil || top["findings"] != nil):
		return nil, fmt.Errorf("has schema version %v, and this cldoctor reads up to %d: use a newer cldoctor", version, SchemaVersion)
	case version < 1 || top["cldoctor"] == nil:
		return nil, errors.New("is JSON, but not a cldoctor report; another tool, such as clinfo, may have written it")
	}
	r := &Report{}
	if err := errors.Join(validate(document), json.Unmarshal(data, r)); err != nil {
		return nil, fmt.Errorf("is a damaged report: %w", err)
	}
	r.FromFile = true
	return r, nil
}

func validate(document any) error {
	schema, err := Schema()
	if err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(document)
}
