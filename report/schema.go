package report

import (
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

func enum[T ~string](values ...T) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Enum: checks.Map(values, func(value T) any { return string(value) })}
}

// Schema is the JSON Schema of a Report, made from its types.
func Schema() (*jsonschema.Schema, error) {
	status, err := jsonschema.For[cl.StatusJSON](nil)
	if err != nil {
		return nil, err
	}
	schema, err := jsonschema.For[Report](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[cl.Status]():       status,
		reflect.TypeFor[cl.Value]():        {Types: []string{"string", "integer", "boolean", "array"}},
		reflect.TypeFor[checks.Severity](): enum(checks.Severities...),
		reflect.TypeFor[checks.Status]():   enum(checks.Works, checks.WorksWithFaults, checks.WorksAfterFix, checks.Fails, checks.Untested),
		reflect.TypeFor[worker.Result]():   enum(worker.Passed, worker.Failed, worker.Crashed, worker.TimedOut, worker.Skipped),
	}})
	if err != nil {
		return nil, err
	}
	relax(schema)
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "cldoctor report"
	schema.Required = []string{"schema_version", "cldoctor", "request", "verdict", "findings"} // the report of a log has no facts
	return schema, nil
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
