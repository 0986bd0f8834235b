package pulsar

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

const (
	defaultPatience = 5 * time.Minute
	// maxWarningPeriod is the longest that a wait goes on without a warning.
	maxWarningPeriod = 15 * time.Second
	retryDelay       = 200 * time.Millisecond
)

// patience bounds the waits for a broker, and reports those that are long. The
// client itself reconnects for ever, and tells only its own log.
type patience struct {
	limit time.Duration
	log   *slog.Logger
}

func newPatience(limit time.Duration, log *slog.Logger) patience {
	return patience{limit: cmp.Or(limit, defaultPatience), log: log}
}

func (p patience) warningPeriod() time.Duration {
	return max(min(p.limit/4, maxWarningPeriod), time.Millisecond)
}

func (p patience) exhausted() error {
	return api.Permanent(fmt.Errorf("the broker has not done so within the Patience of %s", p.limit))
}

// begin starts a wait, whose context ends at the limit. Call the function when the wait is over.
func (p patience) begin(ctx context.Context, what string) (context.Context, context.CancelFunc) {
	ctx, end := context.WithTimeoutCause(ctx, p.limit, p.exhausted())
	go func() {
		began := time.Now()
		for messaging.Pause(ctx, p.warningPeriod()) {
			p.log.Warn("still waiting for the broker", "to", what, "waited", time.Since(began).Round(time.Millisecond).String())
		}
	}()
	return ctx, end
}

// retry repeats an attempt until it succeeds, the broker refuses it for good, or the wait is over.
func (p patience) retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	ctx, end := p.begin(ctx, what)
	defer end()
	for {
		err := attempt(ctx)
		switch {
		case err == nil:
			return nil
		case api.IsPermanent(err) || isRefusal(err):
			return api.Permanent(fmt.Errorf("pulsar: cannot %s: %w", what, err))
		case !messaging.Pause(ctx, retryDelay):
			return fmt.Errorf("pulsar: cannot %s: %w (last error: %s)", what, context.Cause(ctx), err.Error())
		}
	}
}

// isRefusal goes by text, since the client keeps no more of the broker's error code.
func isRefusal(err error) bool {
	for _, code := range []string{"AuthorizationError", "AuthenticationError", "TopicNotFound", "NotAllowedError", "InvalidTopicName", "TopicTerminated"} {
		if strings.Contains(err.Error(), code) {
			return true
		}
	}
	return false
}

// await is for the client's calls, few of which take a context. If ctx ends
// first, the call goes on alone, and what it opens is given to discard.
func await[V any](ctx context.Context, call func() (V, error), discard func(V)) (V, error) {
	type answer struct {
		value V
		err   error
	}
	answers := make(chan answer)
	go func() {
		value, err := call()
		select {
		case answers <- answer{value, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}()
	var none V
	select {
	case a := <-answers:
		if a.err != nil {
			return none, a.err // the client's own value is then an interface that holds a nil pointer
		}
		return a.value, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
