package panics

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

const maxFrames, maxStacks = 64, 64

// stacks has the text of recent stacks. Code that panics tends to do so again in the same
// place, and writing its stack out each time would cost as much as thousands of events.
var stacks = struct {
	sync.Mutex
	text map[[maxFrames]uintptr][]byte
}{text: map[[maxFrames]uintptr][]byte{}}

// stack returns the calls that led to [Error], with the file and line of each.
func stack() []byte {
	var calls [maxFrames]uintptr
	n := runtime.Callers(3, calls[:])
	if n == maxFrames {
		return debug.Stack() // it keeps both ends of a deep stack
	}
	stacks.Lock()
	defer stacks.Unlock()
	text, known := stacks.text[calls]
	if !known {
		for frames, more := runtime.CallersFrames(calls[:n]), n > 0; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			text = fmt.Appendf(text, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
		if len(stacks.text) == maxStacks {
			clear(stacks.text)
		}
		stacks.text[calls] = text
	}
	return bytes.Clone(text)
}
