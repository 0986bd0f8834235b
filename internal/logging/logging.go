// Package logging gives streams and connectors their default logger.
package logging

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"reflect"
	"slices"

	"github.com/rs/zerolog"
)

// SetOr returns the logger that was set or, for the zero Logger, one that
// passes warnings and errors to a fallback.
func SetOr(set zerolog.Logger, fallback *slog.Logger) zerolog.Logger {
	if isSet(set) {
		return set
	}
	return zerolog.New(slogWriter{fallback}).Level(zerolog.WarnLevel)
}

// SlogOr is SetOr for a client that logs through slog.
func SlogOr(set zerolog.Logger, fallback *slog.Logger) *slog.Logger {
	if isSet(set) {
		return slog.New(zerolog.NewSlogHandler(set))
	}
	return fallback
}

func isSet(logger zerolog.Logger) bool { return !reflect.ValueOf(logger).IsZero() }

// slogWriter turns each line of zerolog's into a record of slog's.
type slogWriter struct{ logger *slog.Logger }

func (w slogWriter) Write(line []byte) (int, error) { return w.WriteLevel(zerolog.WarnLevel, line) }

func (w slogWriter) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return 0, err
	}
	var message string
	var attrs []slog.Attr
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var text string
		if json.Unmarshal(fields[name], &text) != nil {
			text = string(fields[name]) // a number keeps all its digits
		}
		switch name {
		case zerolog.LevelFieldName:
		case zerolog.MessageFieldName:
			message = text
		default:
			attrs = append(attrs, slog.String(name, text))
		}
	}
	severity := slog.LevelError
	if level == zerolog.WarnLevel || level == zerolog.NoLevel {
		severity = slog.LevelWarn
	}
	w.logger.LogAttrs(context.Background(), severity, message, attrs...)
	return len(line), nil
}
