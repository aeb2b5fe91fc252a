package redact

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// editor gives what a string is to become.
type editor func(f field, text string) string

// rewrite makes a deep copy with each string edited. It leaves out the fields that JSON leaves out.
func rewrite[T any](value T, edit editor) T {
	var edited T
	reflect.ValueOf(&edited).Elem().Set(edit.copy(reflect.ValueOf(value), field{}))
	return edited
}

// visit reads each string, always in the same order.
func visit[T any](value T, read func(f field, text string)) {
	rewrite(value, func(f field, text string) string {
		read(f, text)
		return text
	})
}

func (edit editor) copy(value reflect.Value, f field) reflect.Value {
	if value.IsZero() {
		return value
	}
	if value.Type() == reflect.TypeFor[json.RawMessage]() {
		return reflect.ValueOf(edit.property(value.Bytes(), f))
	}
	switch value.Kind() {
	case reflect.String:
		return reflect.ValueOf(edit.text(value.String(), f)).Convert(value.Type())
	case reflect.Pointer:
		edited := reflect.New(value.Type().Elem())
		edited.Elem().Set(edit.copy(value.Elem(), f))
		return edited
	case reflect.Slice:
		edited := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		for i := range value.Len() {
			edited.Index(i).Set(edit.copy(value.Index(i), f))
		}
		return edited
	case reflect.Map:
		return edit.copyMap(value, f)
	case reflect.Struct:
		return edit.copyStruct(value, f)
	}
	return value
}

func (edit editor) copyMap(value reflect.Value, f field) reflect.Value {
	keys := value.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	edited := reflect.MakeMapWithSize(value.Type(), len(keys))
	for _, key := range keys {
		asKey := field{parent: f.parent, key: f.key, isKey: true}
		asValue := field{parent: f.parent, key: f.key, entry: key.String()}
		edited.SetMapIndex(edit.copy(key, asKey), edit.copy(value.MapIndex(key), asValue))
	}
	return edited
}

func (edit editor) copyStruct(value reflect.Value, f field) reflect.Value {
	edited := reflect.New(value.Type()).Elem()
	edited.Set(value) // for what is not exported, such as the inside of a time
	for i := range value.NumField() {
		if !edited.Field(i).CanSet() || value.Field(i).IsZero() {
			continue
		}
		switch key, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ","); key {
		case "-":
			edited.Field(i).SetZero()
		case "": // embedded
			edited.Field(i).Set(edit.copy(value.Field(i), f))
		default:
			edited.Field(i).Set(edit.copy(value.Field(i), field{parent: f.key, key: key, entry: f.entry}))
		}
	}
	return edited
}

// property edits one that is a string. The others hold numbers and OpenCL's own names.
func (edit editor) property(value json.RawMessage, f field) json.RawMessage {
	var text string
	if !bytes.HasPrefix(value, []byte(`"`)) || json.Unmarshal(value, &text) != nil {
		return value
	}
	edited := edit.text(text, f)
	if edited == text {
		return value
	}
	value, _ = json.Marshal(edited) // cannot fail for a string
	return value
}

// An .icd file from Windows can be UTF-16, with a NUL beside each letter. Evidence spells the NUL out.
var utf16Runs = []struct {
	nul string
	run pattern
}{
	{"\x00", lazy(`(?:[ -~]\x00){4,}[ -~]?`)},
	{`\x00`, lazy(`(?:[ -\[\]-~]\\x00){4,}[ -\[\]-~]?`)},
}

// text edits a string, and also what it holds as UTF-16.
func (edit editor) text(text string, f field) string {
	for _, wide := range utf16Runs {
		if !strings.Contains(text, wide.nul) {
			continue
		}
		text = wide.run().ReplaceAllStringFunc(text, func(run string) string {
			letters := strings.Split(edit(f, strings.ReplaceAll(run, wide.nul, "")), "")
			if strings.HasSuffix(run, wide.nul) {
				letters = append(letters, "")
			}
			return strings.Join(letters, wide.nul)
		})
	}
	return edit(f, text)
}
