package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is far above the report of a machine with dozens of devices.
const MaxSize = 32 << 20

// Read reads a saved JSON report, of this schema or an earlier one.
// Its errors read as the rest of a sentence about the file.
func Read(source io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	data = bytes.TrimSpace(data)
	switch {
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

	version, err := versionOf(data)
	if err != nil {
		return nil, err
	}
	r, err := decode(data, version)
	if err != nil {
		return nil, fmt.Errorf("is a damaged report: %w", err)
	}
	r.FromFile = true
	return r, nil
}

// versionOf gives the schema version of JSON that is a report which this cldoctor can read.
func versionOf(data []byte) (float64, error) {
	var document any
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&document)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, errors.New("is cut off before its end: copy it again")
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](err); bad {
		line := 1 + bytes.Count(data[:syntax.Offset-1], []byte("\n"))
		return 0, fmt.Errorf("is not valid JSON in line %d: %w", line, err)
	}
	top, _ := document.(map[string]any)
	version, _ := top["schema_version"].(float64)
	switch {
	case version > SchemaVersion && (top["cldoctor"] != nil || top["findings"] != nil):
		return 0, fmt.Errorf(
			"has schema version %v, and this cldoctor reads up to %d: use a newer cldoctor", version, SchemaVersion)
	case version < 1 || top["cldoctor"] == nil:
		return 0, errors.New("is JSON, but not a cldoctor report; another tool, such as clinfo, may have written it")
	}
	return version, nil
}

// decode makes a Report of today's schema, and holds it against that schema.
func decode(data []byte, version float64) (r *Report, err error) {
	if version == 1 {
		data, err = migrate(data)
		if err != nil {
			return nil, err
		}
	}
	if err := validate(data); err != nil {
		return nil, err
	}
	r = &Report{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, err
	}
	// Unmarshal also takes "Drivers" for "drivers", and the schema has not looked at such a key.
	data, err = json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return r, validate(data)
}

var resolvedSchema = sync.OnceValues(func() (*jsonschema.Resolved, error) {
	schema, err := Schema()
	if err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
})

func validate(data []byte) error {
	schema, err := resolvedSchema()
	if err != nil {
		return err
	}
	var document any
	if err := json.Unmarshal(data, &document); err != nil {
		return err
	}
	return schema.Validate(document)
}
