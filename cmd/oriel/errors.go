package main

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/oriel-stream/oriel/connectors/files"
	"github.com/oriel-stream/oriel/internal/validate"
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func isUsage(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}

// runError is a reason to stop that is worded already, whatever the stream wraps it in.
type runError struct{ error }

// mistakes gathers what is wrong with a command line, to report it all at once.
type mistakes []error

func (m *mistakes) when(wrong bool, format string, args ...any) {
	if wrong {
		*m = append(*m, fmt.Errorf(format, args...))
	}
}

func (m mistakes) err() error {
	if err := errors.Join(m...); err != nil {
		return usageError{err}
	}
	return nil
}

// errReaderLeft means that whoever read the results has closed the pipe.
var errReaderLeft = errors.New("the output pipe is closed")

func closedPipe(err error) bool { return errors.Is(err, errReaderLeft) }

func markClosedPipe(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return errReaderLeft
	}
	return err
}

// specFlags has the flags for the fields that the library may complain of.
func (f *flags) specFlags() map[validate.Field]string {
	names := map[validate.Field]string{
		"Spec.Window": "--length with --slide", "Spec.Window: the length": "--length", "Spec.Window: the slide": "--slide",
		"Spec.Window: the gap": "--session", "Spec.Window: ClosedRight": "--closed right", "Spec.Window: Offset": "--offset",
		"Spec.Window: MaxLength": "--max-session", "MaxLength": "--max-session", "Spec.FillEmpty": "--fill-empty", "Spec.KeyLag": "--key-lag",
		"Spec.MaxLag": "--max-lag", "Spec.IdleTimeout": "--idle-timeout", "Spec.MaxFuture": "--max-future", "Spec.MaxLeap": "--max-leap",
		"Spec.Early": "--early", "Spec.Early: Count": "--early", "Spec.Early: AfterFirst": "--early",
		"Spec.AllowedLateness": "--allowed-lateness", "Spec.Discard": "--discard", "Spec.KeyTTL": "--key-ttl", "event time": "--time",
		"Spec.Window: Trailing": "--trailing", "Spec.Dedupe": "--dedupe",
	}
	if f.trailing.given {
		names["Spec.Window: the length"] = "--trailing"
	}
	return names
}

// include adds the library's complaints about a spec.
func (m *mistakes) include(err error, specFlags map[validate.Field]string) {
	problems, _ := errors.AsType[validate.Problems](err)
	for _, problem := range problems {
		*m = append(*m, errors.New(problem.Describe(specFlags)))
	}
}

// runFlags puts flags for the library's names in the failures of a run.
var runFlags = strings.NewReplacer(
	"oriel: ", "", `resume source "": `, "", "sink, attempt 1: ", "",
	"Config.MemoryBudget", "--memory-budget", "Config.Store", "--state", "Config.Reshape", "--reshape",
	"its key lag is", "its --key-lag is",
)

var optionFlags = map[string]string{
	"Format": "--input-format", "Delimiter": "--delimiter", "Decimal": "--decimal",
	"Encoding": "--encoding", "TimeFormat": "--time-format", "Zone": "--zone",
	"Quote": "--quote", "NoHeader": "--no-header", "Rows": "--rows", "ExactNames": "--exact-names", "RepeatedHour": "--repeated-hour",
}

// explain words an error in terms of flags, a line for each mistake.
func explain(err error) string {
	if usage, ok := errors.AsType[usageError](err); ok {
		err = usage.error
		if several, ok := err.(interface{ Unwrap() []error }); ok {
			var lines []string
			for _, one := range several.Unwrap() {
				lines = append(lines, explain(usageError{one}))
			}
			return strings.Join(lines, "\n")
		}
	}
	if fault, ok := errors.AsType[*files.Error](err); ok && !errors.Is(err, files.ErrChanged) {
		reworded := *fault
		reworded.Option = optionFlags[fault.Option]
		return reworded.Error()
	}
	if own, ok := errors.AsType[runError](err); ok {
		return own.Error()
	}
	return runFlags.Replace(err.Error())
}
