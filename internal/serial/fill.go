package serial

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/oriel-stream/oriel/internal/reflected"
)

// Encoding is what [Encoding.Fill] must know of a way to store fields by name.
type Encoding struct {
	tag       func(reflect.StructField) string
	unmarshal func(data []byte, into any) error
	// raw is the type that unmarshal leaves undecoded.
	raw reflect.Type
	// members splits a stored struct into its fields, by name.
	members func(data []byte) (map[string][]byte, error)
	// sameName reports whether the decoder would take one name for the other.
	sameName func(a, b string) bool
	// unmarshalers are the interfaces through which a type decodes itself.
	unmarshalers []reflect.Type
	layouts      sync.Map // reflect.Type to *structLayout
}

// CBOR is this package's encoding, and JSON is that of package encoding/json.
var (
	CBOR = &Encoding{
		tag: CBORTag, unmarshal: decoder.Unmarshal, raw: reflect.TypeFor[cbor.RawMessage](),
		members:      membersOf[any, cbor.RawMessage](decoder.Unmarshal),
		sameName:     func(a, b string) bool { return a == b },
		unmarshalers: []reflect.Type{marshalers[0][1], marshalers[1][1]},
	}
	JSON = &Encoding{
		tag:       func(f reflect.StructField) string { return f.Tag.Get("json") },
		unmarshal: json.Unmarshal, raw: reflect.TypeFor[json.RawMessage](),
		members:      membersOf[string, json.RawMessage](json.Unmarshal),
		sameName:     strings.EqualFold,
		unmarshalers: []reflect.Type{reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()},
	}
)

func membersOf[Name comparable, Raw ~[]byte](unmarshal func([]byte, any) error) func([]byte) (map[string][]byte, error) {
	return func(data []byte) (map[string][]byte, error) {
		var stored map[Name]Raw
		err := unmarshal(data, &stored)
		members := make(map[string][]byte, len(stored))
		for name, member := range stored {
			members[fmt.Sprint(name)] = member
		}
		return members, err
	}
}

// HasFields reports whether t is, or holds, a struct that is stored field by field.
func (e *Encoding) HasFields(t reflect.Type) bool {
	for range maxEmbedding { // a type such as "type list []list" has no end
		if t == bigIntType || slices.ContainsFunc(e.unmarshalers, reflect.PointerTo(t).Implements) {
			return false
		}
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			t = t.Elem()
		default:
			return t.Kind() == reflect.Struct
		}
	}
	return false
}

// Fill completes *ptr, which was decoded from data. Each field that data lacks
// takes the value that it has in *initial. All that data has stays as it is,
// zeros included, and no map or slice gains an element.
//
// everyField says that the writer disregarded omitempty and omitzero. If it did
// not, a missing field with such a tag is taken to have been saved empty.
func (e *Encoding) Fill(ptr, initial any, data []byte, everyField bool) error {
	v, from := reflect.ValueOf(ptr).Elem(), reflect.ValueOf(initial).Elem()
	if !mayLack(v, from) {
		return nil
	}
	return filler{e, everyField}.fill(v, from, data)
}

// mayLack reports whether v could be without something that initial has. It
// mostly is not, and then the bytes need no second reading.
func mayLack(v, initial reflect.Value) bool {
	switch kind := v.Kind(); {
	case initial.IsZero():
		return false
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if mayLack(v.Field(i), initial.Field(i)) {
				return true
			}
		}
		return false
	case kind == reflect.Slice && !v.IsNil():
		for i := range min(v.Len(), initial.Len()) {
			if mayLack(v.Index(i), initial.Index(i)) {
				return true
			}
		}
		return false
	}
	return true
}

type filler struct {
	*Encoding
	everyField bool
}

// fill needs v and initial to be addressable.
func (f filler) fill(v, initial reflect.Value, data []byte) error {
	if initial.IsZero() || !f.HasFields(v.Type()) {
		return nil
	}
	switch v.Kind() {
	case reflect.Struct:
		return f.fillStruct(v, initial, data)
	case reflect.Map:
		return f.fillMap(v, initial, data)
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return f.fill(v.Elem(), initial.Elem(), data)
	}
	if initial.Len() == 0 {
		return nil
	}
	items, err := f.split(data, reflect.SliceOf(f.raw))
	for i := 0; err == nil && i < min(v.Len(), initial.Len(), items.Len()); i++ {
		err = f.fill(v.Index(i), initial.Index(i), items.Index(i).Bytes())
	}
	return err
}

// split decodes data into a slice or map whose elements are left undecoded.
func (f filler) split(data []byte, container reflect.Type) (reflect.Value, error) {
	parts := reflect.New(container)
	return parts.Elem(), f.unmarshal(data, parts.Interface())
}

func (f filler) fillMap(v, initial reflect.Value, data []byte) error {
	if initial.Len() == 0 {
		return nil
	}
	entries, err := f.split(data, reflect.MapOf(v.Type().Key(), f.raw))
	if err != nil {
		return err
	}
	for key, initialValue := range initial.Seq2() {
		value, stored := v.MapIndex(key), entries.MapIndex(key)
		if !value.IsValid() || !stored.IsValid() {
			continue // it was deleted
		}
		value = reflected.Addressable(value)
		if err := f.fill(value, reflected.Addressable(initialValue), stored.Bytes()); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

func (f filler) fillStruct(v, initial reflect.Value, data []byte) error {
	layout := f.layoutOf(v.Type())
	members, err := f.membersIn(layout, data)
	if err != nil {
		return err
	}
	for _, field := range layout.fields {
		from, err := initial.FieldByIndexErr(field.Index)
		if err != nil || from.IsZero() {
			continue
		}
		// An unexported field is never stored, and so takes its initial value.
		to, from := reach(v, field.Index), reflected.Unlocked(from)
		if member, stored := f.find(members, field.name); stored {
			if err := f.fill(to, from, member); err != nil {
				return err
			}
		} else if !f.everyField && f.mayOmit(field) {
			keepEmpty(to, from)
		} else {
			to.Set(from)
		}
	}
	return nil
}

func (f filler) membersIn(layout *structLayout, data []byte) (map[string][]byte, error) {
	if !layout.asArray {
		return f.members(data)
	}
	items, err := f.split(data, reflect.SliceOf(f.raw))
	members := map[string][]byte{}
	for _, field := range layout.fields {
		if i := len(members); field.name != "" && i < items.Len() {
			members[field.name] = items.Index(i).Bytes()
		}
	}
	return members, err
}

func (f filler) find(members map[string][]byte, name string) (member []byte, stored bool) {
	if member, stored = members[name]; stored || name == "" {
		return member, name != ""
	}
	for other, member := range members {
		if f.sameName(name, other) {
			return member, true
		}
	}
	return nil, false
}

// mayOmit reports whether some value of the field would have been left out.
func (f filler) mayOmit(field storedField) bool {
	switch t := field.Type; {
	case field.omitZero || !field.omitEmpty:
		return field.omitZero
	case t.Kind() == reflect.Array:
		return t.Len() == 0
	case t.Kind() != reflect.Struct:
		return true
	case f.Encoding == JSON || t == timeType || t == bigIntType:
		return false
	case !f.HasFields(t):
		return true // its marshaler may have written no bytes
	default:
		return !slices.ContainsFunc(f.layoutOf(t).fields, func(inner storedField) bool { return inner.name != "" && !f.mayOmit(inner) })
	}
}

// KeepEmpty is for an encoding that does not tell nil from empty. It makes each
// nil map or slice in *ptr empty, if it is not nil in *initial.
func KeepEmpty(ptr, initial any) {
	keepEmpty(reflect.ValueOf(ptr).Elem(), reflect.ValueOf(initial).Elem())
}

func keepEmpty(v, initial reflect.Value) {
	switch kind := v.Kind(); {
	case initial.IsZero():
	case kind == reflect.Map && v.IsNil():
		v.Set(reflect.MakeMap(v.Type()))
	case kind == reflect.Slice && v.IsNil():
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case kind == reflect.Pointer && !v.IsNil():
		keepEmpty(v.Elem(), initial.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() || f.Anonymous {
				keepEmpty(reflected.Unlocked(v.Field(i)), initial.Field(i))
			}
		}
	}
}

// reach returns a field of v, and makes any embedded struct on the way that is nil.
func reach(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflected.Unlocked(reflect.Indirect(v).Field(i))
	}
	return v
}
