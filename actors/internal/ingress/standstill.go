package ingress

import "time"

func (g *Ingress) warnOfStandstill() {
	if name, still := g.holdingBack(); still > 0 {
		g.env.RetryLog.Warn().Str("input", name).Dur("for", still).
			Msg("an input holds the watermark back, so no window fires; Spec.IdleTimeout lets a silent input be passed over")
	}
}

func (g *Ingress) holdingBack() (input string, still time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.inputs.All) == 1 || !g.env.Settings.EventTime() {
		return "", 0
	}
	paused := g.caughtUp != nil
	behind, still := g.inputs.HoldingBack(g.now.Steady, paused)
	if behind == nil {
		return "", 0
	}
	if paused {
		g.wantTick() // with the other sources paused, nothing else would bring one
	}
	return behind.Name, still
}
