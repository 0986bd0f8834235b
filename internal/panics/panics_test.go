package panics_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/panics"
)

func here() (int, error)  { panic("x") }
func there() (int, error) { panic("x") }

func TestEachPanicHasTheStackOfItsOwnPlace(t *testing.T) {
	for range 2 {
		for want, call := range map[string]func() (int, error){"panics_test.here\n": here, "panics_test.there\n": there} {
			_, err := panics.Guard(call)
			panicked, ok := errors.AsType[*api.PanicError](err)
			if !ok || !strings.Contains(string(panicked.Stack), want) {
				t.Fatalf("%v does not name %q", err, want)
			}
			clear(panicked.Stack) // it is the caller's own
		}
	}
}

func descend(depth int) (int, error) {
	if depth == 0 {
		return here()
	}
	return descend(depth - 1)
}

func outermost() (int, error) { return descend(500) }

func TestADeepStackHasBothOfItsEnds(t *testing.T) {
	_, err := panics.Guard(outermost)
	panicked, ok := errors.AsType[*api.PanicError](err)
	if !ok || !strings.Contains(string(panicked.Stack), "panics_test.here") || !strings.Contains(string(panicked.Stack), "panics_test.outermost") {
		t.Fatalf("got %v", err)
	}
}
