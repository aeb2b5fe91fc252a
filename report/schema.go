package report

import (
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Schema is the JSON Schema of a Report, made from its types.
func Schema() (*jsonschema.Schema, error) {
	status, err := jsonschema.For[cl.StatusJSON](nil)
	if err != nil {
		return nil, err
	}
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[cl.Status](): status,
		reflect.TypeFor[cl.Value]():  {Types: []string{"string", "integer", "boolean", "array"}},

		reflect.TypeFor[checks.Severity]():  oneOf(checks.Severities...),
		reflect.TypeFor[checks.Certainty](): oneOf(checks.Certainties...),
		reflect.TypeFor[checks.Proof]():     oneOf(checks.ProofProven, checks.ProofInsufficient),
		reflect.TypeFor[checks.Status](): oneOf(
			checks.Works, checks.WorksWithFaults, checks.WorksAfterFix, checks.Fails, checks.Untested),
		reflect.TypeFor[facts.Result](): oneOf(
			facts.Passed, facts.Failed, facts.Crashed, facts.TimedOut, facts.Skipped),

		reflect.TypeFor[checks.Layer](): suchAs(checks.Layers...),
		reflect.TypeFor[checks.Reach](): suchAs(checks.Loads, checks.ListsDevice, checks.RunsKernels),
	}
	schema, err := jsonschema.For[Report](&jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, err
	}
	relax(schema)
	schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	schema.Title = "cldoctor report"
	// The report of a log has no facts.
	schema.Required = []string{"schema_version", "cldoctor", "request", "verdict", "findings"}
	return schema, nil
}

// oneOf is a closed list of words. A word more would make older releases refuse the report.
func oneOf[T ~string](words ...T) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Enum: untyped(words)}
}

// suchAs is a list of words to which later releases can add.
func suchAs[T ~string](words ...T) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Examples: untyped(words)}
}

func untyped[T ~string](words []T) []any {
	return checks.Map(words, func(word T) any { return string(word) })
}

// relax lets later releases add keys, and keeps null out of lists.
func relax(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	if s.Items != nil {
		s.Items.Types = slices.DeleteFunc(s.Items.Types, func(name string) bool { return name == "null" })
	}
	for _, property := range s.Properties {
		relax(property)
	}
	relax(s.Items)
	relax(s.AdditionalProperties)
}
