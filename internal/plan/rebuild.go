package plan

import (
	"github.com/oriel-stream/oriel/internal/machine"
	"github.com/oriel-stream/oriel/internal/validate"
)

// CheckRebuildable refuses what a stream could not pick up again from unacked events alone.
// needs says what it would take, and leads on to what would go wrong without that.
func (s *Settings) CheckRebuildable(f *validate.Problems, needs string) {
	r := &s.Rules
	f.When(r.Kind == machine.Trailing, "Spec.Window: Trailing", "%seach unacked event would be answered again, under another ID", needs)
	f.When(r.MaxSession > 0, "Spec.Window: MaxLength", "%ssessions could be cut in other places", needs)
	f.When(r.KeyLag > 0, "Spec.KeyLag", "%skeys would lose their watermarks, and publish windows again with fewer events", needs)
	f.When(r.FillEmpty > 0, "Spec.FillEmpty", "%sthe empty windows that follow an acked event would be lost", needs)
	f.When(r.Dedupe, "Spec.Dedupe", "%sthe duplicates of acked events would be counted", needs)
}
