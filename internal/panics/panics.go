// Package panics turns a panic in user code into an [api.PanicError].
package panics

import (
	"fmt"

	"github.com/oriel-stream/oriel/api"
)

// Error must be called while the panic unwinds, to see its stack.
func Error(recovered any) *api.PanicError {
	err, _ := recovered.(error)
	return &api.PanicError{Message: fmt.Sprint(recovered), Err: err, Stack: stack()}
}

// Guard returns what call does, or its panic as the error.
func Guard[V any](call func() (V, error)) (value V, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = Error(recovered)
		}
	}()
	return call()
}
