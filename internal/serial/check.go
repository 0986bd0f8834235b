package serial

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"
)

// Check says why values of type t would not survive encoding, or returns nil.
func Check(t reflect.Type) error { return planFor(t, asValue).err }

// CheckKey is [Check] for keys: also, equal keys must give equal bytes and
// decode to an equal key.
func CheckKey(t reflect.Type) error { return planFor(t, asKey).err }

// Plain reports whether t is encoded by its kind, having no marshaler.
func Plain(t reflect.Type) bool { return !planFor(t, asValue).hasMarshaler }

// IsMessage reports whether t is encoded as a protobuf message.
func IsMessage(t reflect.Type) bool { return planFor(t, asValue).message }

type role int

const (
	asValue role = iota
	asKey
)

// plan is what is known about a type before any value of it is seen.
type plan struct {
	err     error
	root    *node
	message bool // a protobuf message

	hasTime, hasFloat, hasMarshaler, recursive bool
	// omits is true if some field is tagged omitempty or omitzero, and
	// omitsLossily if the value that is left out may not be Go's zero.
	omits, omitsLossily bool
}

// node holds the encoded parts of a type. It is nil for a type in which a walk
// has nothing to find.
type node struct {
	key, elem *node
	fields    []field
}

type field struct {
	index []int
	node  *node
	// lossy marks a map, slice or float that is tagged omitempty.
	lossy bool
}

var (
	plans [asKey + 1]sync.Map // reflect.Type to *plan

	timeType    = reflect.TypeFor[time.Time]()
	bigIntType  = reflect.TypeFor[big.Int]()
	messageType = reflect.TypeFor[proto.Message]()

	// marshalers pairs each marshaler with its inverse, in order of precedence.
	marshalers = [][2]reflect.Type{
		{reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler]()},
		{reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler]()},
	}
)

// EncodesItself reports whether the default codec leaves a type to its own methods, as it does time.Time.
func EncodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(messageType) || slices.ContainsFunc(marshalers, func(pair [2]reflect.Type) bool { return pointer.Implements(pair[0]) })
}

func planFor(t reflect.Type, r role) *plan {
	if p, ok := plans[r].Load(t); ok {
		return p.(*plan)
	}
	c := checker{plan: new(plan), role: r, seen: map[reflect.Type]*node{}, open: map[reflect.Type]bool{}}
	if err := c.checkRoot(t); err != nil {
		c.err = fmt.Errorf("the default codec cannot store %v: %w", t, err)
	}
	plans[r].Store(t, c.plan)
	return c.plan
}

type checker struct {
	*plan
	role role
	seen map[reflect.Type]*node
	open map[reflect.Type]bool // types being checked, to find recursion
}

func (c *checker) checkRoot(t reflect.Type) (err error) {
	switch {
	case t == nil:
		return errors.New("it is not a type")
	case c.role == asKey && !t.Comparable():
		return errors.New("a key must be comparable")
	case c.role == asValue && t.Kind() == reflect.Pointer && t.Implements(messageType) && !embeds(t.Elem(), messageType):
		c.message = true
		if reflect.New(t.Elem()).Interface().(proto.Message).ProtoReflect().Descriptor() == nil {
			return errors.New("its type does not say which protobuf message it is")
		}
		return nil
	}
	c.root, err = c.check(t, "")
	return err
}

func refuse(path, format string, args ...any) error {
	subject := "it"
	if path != "" {
		subject = "field " + path
	}
	return fmt.Errorf("%s %s", subject, fmt.Sprintf(format, args...))
}

// check examines t, which is reached through the fields in path.
func (c *checker) check(t reflect.Type, path string) (*node, error) {
	if n, ok := c.seen[t]; ok {
		c.recursive = c.recursive || c.open[t]
		return n, nil
	}
	switch {
	case t == timeType && c.role == asKey:
		return nil, refuse(path, "holds a time.Time, which == compares by location too; use its UnixNano in a key")
	case t == timeType:
		c.hasTime = true
		return &node{}, nil
	case t == bigIntType:
		return nil, nil
	case reflect.PointerTo(t).Implements(messageType):
		return nil, refuse(path, "holds a protobuf message, which is stored only alone and by pointer")
	}
	if own, err := marshalsItself(t, path); own || err != nil {
		c.hasMarshaler = true
		return nil, err
	}
	n := new(node)
	c.seen[t], c.open[t] = n, true
	defer delete(c.open, t)
	if err := c.checkKind(n, t, path); err != nil {
		return nil, err
	}
	if !isFloat(t.Kind()) && n.key == nil && n.elem == nil && n.fields == nil {
		n, c.seen[t] = nil, nil
	}
	return n, nil
}

func isFloat(k reflect.Kind) bool { return k == reflect.Float32 || k == reflect.Float64 }

func (c *checker) checkKind(n *node, t reflect.Type, path string) (err error) {
	switch t.Kind() {
	case reflect.Interface:
		return refuse(path, "holds an interface (%v), whose dynamic type would be lost", t)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr, reflect.Complex64, reflect.Complex128:
		return refuse(path, "holds a %v, which has no encoding", t.Kind())
	case reflect.Struct:
		return c.checkFields(n, t, path, nil, map[string]string{})
	case reflect.Pointer:
		if c.role == asKey {
			return refuse(path, "holds a pointer, so a decoded key would not equal the original")
		}
		if t.Elem().Kind() == reflect.Pointer {
			return refuse(path, "holds a pointer to a pointer, and which of them is nil would be lost")
		}
		n.elem, err = c.check(t.Elem(), path)
	case reflect.Map:
		if t.Key().Kind() == reflect.Pointer {
			return refuse(path, "holds a map keyed by pointers, which no lookup would find once decoded")
		}
		if n.key, err = c.check(t.Key(), path); err == nil {
			n.elem, err = c.check(t.Elem(), path)
		}
	case reflect.Slice, reflect.Array:
		n.elem, err = c.check(t.Elem(), path)
	default:
		c.hasFloat = c.hasFloat || isFloat(t.Kind())
	}
	return err
}

// checkFields follows the encoder's rules, which are those of encoding/json:
// tags rename and drop fields, and embedded structs are flattened. names maps
// each encoded name to the field that has it.
func (c *checker) checkFields(n *node, t reflect.Type, parent string, index []int, names map[string]string) error {
	for f := range t.Fields() {
		path := strings.TrimPrefix(parent+"."+f.Name, ".")
		at := append(index[:len(index):len(index)], f.Index...)
		tag := CBORTag(f)
		name, inner, embedded := describeField(f, tag)
		switch {
		case f.Name == "_", f.Type.Size() == 0 && !f.IsExported():
			continue
		case f.Tag.Get("cbor") == "-" && c.role == asValue:
			continue
		case tag == "-" && c.role == asKey:
			return refuse(path, "is left out by its tag, so different keys would share their bytes")
		case tag == "-":
			return refuse(path, `is left out by its json tag; add cbor:"-" to lose it or cbor:%q to keep it`, f.Name)
		case !f.IsExported() && (!embedded || inner != f.Type || name != ""):
			return refuse(path, "is unexported")
		case embedded && name == "":
			if c.role == asKey && inner != f.Type || len(at) > maxEmbedding {
				return refuse(path, "is an embedded pointer, which cannot be part of a key or lead to its own type")
			}
			if err := c.checkFields(n, inner, path, at, names); err != nil {
				return err
			}
			continue
		}
		name = cmp.Or(name, f.Name)
		if other, taken := names[name]; taken {
			return refuse(path, "has the same encoded name as field %s", other)
		}
		names[name] = path
		if _, err := strconv.ParseInt(name, 10, 64); err != nil && hasOption(tag, "keyasint") {
			return refuse(path, "is tagged keyasint, but its name is not an integer")
		}
		part, err := c.check(f.Type, path)
		if err != nil {
			return err
		}
		kind := f.Type.Kind()
		lossy := hasOption(tag, "omitempty") && (kind == reflect.Map || kind == reflect.Slice || isFloat(kind))
		c.omits = c.omits || hasOption(tag, "omitempty") || hasOption(tag, "omitzero")
		c.omitsLossily = c.omitsLossily || lossy
		if part != nil || lossy {
			n.fields = append(n.fields, field{at, part, lossy})
		}
	}
	return nil
}

// maxEmbedding ends the flattening of a struct that embeds itself.
const maxEmbedding = 32

// marshalsItself reports whether t has a marshaler, and why it cannot be used.
func marshalsItself(t reflect.Type, path string) (bool, error) {
	for _, pair := range marshalers {
		writes, reads := reflect.PointerTo(t).Implements(pair[0]), reflect.PointerTo(t).Implements(pair[1])
		switch {
		case writes != reads:
			return false, refuse(path, "has only one of %v and %v", pair[0], pair[1])
		case writes && embeds(t, pair[0]):
			return false, refuse(path, "embeds a type with %s, which would store that type alone; name the embedded field", pair[0].Method(0).Name)
		case writes:
			return true, nil
		}
	}
	return false, nil
}

// embeds reports whether t may owe iface to an embedded field that is not all
// of t, or that is nil in a new t.
func embeds(t, iface reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if !f.Anonymous {
			continue
		}
		if f.Type.Implements(iface) || reflect.PointerTo(f.Type).Implements(iface) {
			nilable := f.Type.Kind() == reflect.Pointer || f.Type.Kind() == reflect.Interface
			return t.NumField() > 1 || nilable || embeds(f.Type, iface)
		}
	}
	return false
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
