// Package validate collects the mistakes in a configuration, so that they are
// all reported at once. Each carries its field, so a caller that has its own
// names for the fields, as the command has its flags, can word it in those.
package validate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Field names a setting or an argument, as in "Spec.MaxLag".
type Field string

// Problem is one mistake: a field, and the rest of a sentence about it.
type Problem struct {
	Field  Field
	format string
	// args may have further fields.
	args []any
}

// Describe words the problem. Fields that names lacks keep their own.
func (p Problem) Describe(names map[Field]string) string {
	args := slices.Insert(slices.Clone(p.args), 0, any(p.Field))
	for i, arg := range args {
		if field, ok := arg.(Field); ok && names[field] != "" {
			args[i] = names[field]
		}
	}
	return fmt.Sprintf("%s "+p.format, args...)
}

// Problems is every mistake in a configuration, as one error.
type Problems []Problem

// When adds a problem with a field, if bad is true. Generic code calls it often,
// and every inlined copy would be compiled again for each type of event.
//
//go:noinline
func (p *Problems) When(bad bool, field Field, format string, args ...any) {
	if bad {
		*p = append(*p, Problem{field, format, args})
	}
}

// Include adds the problems of an error that Err has returned.
func (p *Problems) Include(err error) {
	more, _ := errors.AsType[Problems](err)
	*p = append(*p, more...)
}

// Err returns nil if there is no problem.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	sentences := make([]string, len(p))
	for i, problem := range p {
		sentences[i] = problem.Describe(nil)
	}
	return "oriel: invalid configuration: " + strings.Join(sentences, "; ")
}
