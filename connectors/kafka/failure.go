package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// refusals are the answers that asking again cannot change. Kafka's own
// "retriable" is too narrow: a new producer recovers from being fenced.
var refusals = []error{
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.FencedInstanceID, kerr.InvalidGroupID,
	kerr.InconsistentGroupProtocol, kerr.InvalidSessionTimeout, kerr.InvalidTransactionTimeout,
	kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTopicException,
	kerr.OffsetOutOfRange, kerr.UnsupportedVersion,
}

func isRefusal(err error) bool {
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// setback is a failure that starting again from the last commit may mend.
type setback struct {
	error
	// waited is how long the failed step had been stuck.
	waited time.Duration
}

func (s setback) Unwrap() error { return s.error }

// brokerError says what failed, and makes it a setback unless it is a refusal.
func brokerError(doing string, err error) error {
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("kafka: %s: %w", doing, err); isRefusal(err) {
		return err
	}
	return setback{error: err}
}

func isSetback(err error) bool {
	_, ok := errors.AsType[setback](err)
	_, over := errors.AsType[exhausted](err)
	return ok && !over
}

// patience spaces out the retries of a run of setbacks, up to the cluster's
// Patience. The zero value is the start of a run.
type patience struct {
	since time.Time
	delay time.Duration
}

// wait returns nil when it is time to try again, and otherwise why not to. It logs err with the given warning.
func (p *patience) wait(ctx context.Context, c connection, warning string, err error) error {
	const first, longest = 100 * time.Millisecond, 5 * time.Second
	cause, _ := errors.AsType[setback](err)
	if p.since.IsZero() {
		p.since = time.Now().Add(-cause.waited)
	}
	if time.Since(p.since) >= c.cluster.patience() {
		return c.giveUp(ctx, cause.error)
	}
	c.logger.Warn().Err(err).Msg(warning)
	p.delay = min(max(2*p.delay, first), longest)
	messaging.Pause(ctx, p.delay)
	return ctx.Err()
}

// forgive ends the run if the attempt that has now failed had worked for longer than Patience. began may be zero.
func (p *patience) forgive(c Cluster, began time.Time, err error) {
	cause, _ := errors.AsType[setback](err)
	if !began.IsZero() && time.Since(began)-cause.waited > c.patience() {
		*p = patience{}
	}
}

// giveUp returns the error for something that has failed for all of the cluster's patience. It is no setback.
func (c connection) giveUp(ctx context.Context, cause error) error {
	if err := c.cluster.ping(ctx, c.admin); errors.Is(err, ErrUnreachable) {
		return fmt.Errorf("%w (for %s)", err, c.cluster.patience())
	}
	return exhausted{fmt.Errorf("%w (failing for %s)", cause, c.cluster.patience())}
}

// exhausted is a failure that may wrap setbacks, but is not to be tried again.
type exhausted struct{ error }

func (e exhausted) Unwrap() error { return e.error }

// within runs one step, and makes it a setback if the step takes longer than the limit.
func within(ctx context.Context, limit time.Duration, doing string, step func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	began := time.Now()
	err := brokerError(doing, step(limited))
	if failed, ok := errors.AsType[setback](err); ok {
		return setback{failed.error, time.Since(began)}
	}
	return err
}
