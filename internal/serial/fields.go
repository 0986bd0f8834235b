package serial

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// storedField is a field of a struct, as an encoding sees it.
type storedField struct {
	reflect.StructField // its Index leads from the outer struct, through embedded ones
	// name is empty for a field that is never stored.
	name                       string
	asInt, omitEmpty, omitZero bool
}

// structLayout lists a struct's fields, with those of embedded structs in their place.
type structLayout struct {
	fields []storedField
	// asArray is true if the fields are stored in order, with no names.
	asArray bool
}

// CBORTag returns the tag that the default codec goes by.
func CBORTag(f reflect.StructField) string { return cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json")) }

// describeField returns the name in a field's tag, the type behind its pointers, and whether that is an embedded struct.
func describeField(f reflect.StructField, tag string) (name string, inner reflect.Type, embedded bool) {
	name, _, _ = strings.Cut(tag, ",")
	inner = indirect(f.Type)
	return name, inner, f.Anonymous && inner.Kind() == reflect.Struct
}

func hasOption(tag, option string) bool {
	return slices.Contains(strings.Split(tag, ",")[1:], option)
}

func (e *Encoding) layoutOf(t reflect.Type) *structLayout {
	if l, ok := e.layouts.Load(t); ok {
		return l.(*structLayout)
	}
	l := new(structLayout)
	e.addFields(l, []reflect.Type{t}, nil)
	e.layouts.Store(t, l)
	return l
}

// addFields adds the fields of the last of structs, each of which embeds the next.
func (e *Encoding) addFields(l *structLayout, structs []reflect.Type, index []int) {
	for f := range structs[len(structs)-1].Fields() {
		tag := e.tag(f)
		name, inner, embedded := describeField(f, tag)
		f.Index = slices.Concat(index, f.Index)
		switch {
		case f.Name == "_":
			options := f.Tag.Get("cbor")
			l.asArray = l.asArray || e == CBOR && index == nil && (hasOption(options, "toarray") || hasOption(options, "toindefarray"))
		case tag == "-", !f.IsExported() && !embedded:
			l.fields = append(l.fields, storedField{StructField: f})
		case embedded && name == "":
			if !slices.Contains(structs, inner) {
				e.addFields(l, append(structs, inner), f.Index)
			}
		default:
			stored := storedField{f, cmp.Or(name, f.Name), false, hasOption(tag, "omitempty"), hasOption(tag, "omitzero")}
			if n, err := strconv.ParseInt(name, 10, 64); err == nil && e == CBOR && hasOption(tag, "keyasint") {
				stored.name, stored.asInt = strconv.FormatInt(n, 10), true
			}
			l.fields = append(l.fields, stored)
		}
	}
}

// withEveryField returns a value that encodes as v would if no field were
// tagged omitempty or omitzero, which the encoder has no option for. The structs
// that have such tags become maps.
func withEveryField(v reflect.Value) any {
	if !v.IsValid() {
		return nil
	}
	if !planFor(v.Type(), asValue).omits {
		return v.Interface()
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return structWithEveryField(v)
	case kind != reflect.Array && v.IsNil():
		return nil
	case kind == reflect.Pointer:
		return withEveryField(v.Elem())
	case kind == reflect.Map:
		entries := make(map[any]any, v.Len())
		for key, value := range v.Seq2() {
			entries[key.Interface()] = withEveryField(value)
		}
		return entries
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = withEveryField(v.Index(i))
	}
	return items
}

func structWithEveryField(v reflect.Value) any {
	layout := CBOR.layoutOf(v.Type())
	items, entries := []any{}, map[any]any{}
	for _, f := range layout.fields {
		part, err := v.FieldByIndexErr(f.Index) // fails behind a nil embedded pointer
		switch {
		case f.name == "":
		case layout.asArray:
			items = append(items, withEveryField(part))
		case err != nil:
		case f.asInt:
			n, _ := strconv.ParseInt(f.name, 10, 64)
			entries[n] = withEveryField(part)
		default:
			entries[f.name] = withEveryField(part)
		}
	}
	if layout.asArray {
		return items
	}
	return entries
}
