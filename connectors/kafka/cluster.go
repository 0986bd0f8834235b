package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// ErrUnreachable means that no broker answered in time.
var ErrUnreachable = errors.New("kafka: no broker is reachable")

// Cluster says how to reach Kafka.
type Cluster struct {
	// Brokers lists at least one host:port.
	Brokers []string
	// Options go to every client, for TLS, SASL, timeouts and the like. They
	// are never logged. They must not set a group, topics or a transactional
	// ID; isolation, offset reset, partitioner, batch limit and delivery timeout
	// are overridden.
	Options []kgo.Opt
	// Patience is how long, once connected, the cluster may be unreachable, or a
	// partition or the group may keep failing or stay stuck, before that is an
	// error. There are warnings meanwhile. The default is 5 minutes.
	Patience time.Duration
}

// requestTimeout bounds one question to a cluster that may be down.
const requestTimeout = 15 * time.Second

func (c Cluster) patience() time.Duration { return cmp.Or(c.Patience, 5*time.Minute) }

// checkEvery is how often the waits that Patience bounds are looked at.
func (c Cluster) checkEvery() time.Duration { return min(c.patience()/4, 5*time.Second) }

// longSilence is how long a partition may hold back the watermark before a warning names it.
func (c Cluster) longSilence() time.Duration { return min(c.patience(), time.Minute) }

// client applies the user's options over our defaults, and fixed over both.
func (c Cluster) client(fixed ...kgo.Opt) (*kgo.Client, error) {
	defaults := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("oriel"),
		// The client's 5 s would be added to every change of leader.
		kgo.MetadataMinAge(500 * time.Millisecond),
	}
	client, err := kgo.NewClient(slices.Concat(defaults, c.Options, fixed)...)
	if err != nil {
		return nil, fmt.Errorf("kafka: client options: %w", err)
	}
	return client, nil
}

// connection is what readers and producers need of a job, source or sink.
type connection struct {
	cluster Cluster
	// admin is for requests that belong to no reader or producer.
	admin   *kgo.Client
	logger  zerolog.Logger
	outages *outages
}

// connect returns once a broker has answered. The caller closes the connection's admin.
func (c Cluster) connect(ctx context.Context, logger zerolog.Logger) (connection, error) {
	admin, err := c.dial(ctx)
	return connection{c, admin, logger, newOutages()}, err
}

func (c Cluster) dial(ctx context.Context) (*kgo.Client, error) {
	switch {
	case len(c.Brokers) == 0:
		return nil, errors.New("kafka: Cluster.Brokers is empty")
	case strings.Contains(strings.Join(c.Brokers, ""), "@"):
		// The address stays out of the message, as it may hold a password.
		return nil, errors.New("kafka: a broker is host:port; credentials go in Cluster.Options")
	case c.Patience < 0:
		return nil, errors.New("kafka: Cluster.Patience is negative")
	}
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	if err = checkOptions(client); err == nil {
		err = c.ping(ctx, client)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

func checkOptions(client *kgo.Client) error {
	for _, name := range []string{"ConsumerGroup", "ShareGroup", "TransactionalID", "ConsumeTopics",
		"ConsumePartitions", "ServerSideBalancer", "ManualFlushing"} {
		if !slices.Contains([]string{"", "false", "map[]", "[]", "<nil>"}, fmt.Sprint(client.OptValue(name))) {
			return fmt.Errorf("kafka: Cluster.Options may not include %s", name)
		}
	}
	return nil
}

func (c Cluster) ping(ctx context.Context, client *kgo.Client) error {
	limited, cancel := context.WithTimeout(ctx, min(requestTimeout, c.patience()))
	defer cancel()
	err := client.Ping(limited)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case isRefusal(err):
		return fmt.Errorf("kafka: connect to %s: %w", strings.Join(c.Brokers, ","), err)
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, strings.Join(c.Brokers, ","), err)
}

// watch returns when ctx is done, or with an error once the cluster has been
// unreachable for its patience or an input has changed. The client itself
// retries for ever, in silence.
func (c connection) watch(ctx context.Context, inputs ...topic) error {
	for answered := time.Now(); messaging.Pause(ctx, c.cluster.checkEvery()); {
		pinged := c.outages.cluster.Ask()
		err := c.cluster.ping(ctx, c.admin)
		pinged(err == nil)
		switch {
		case err == nil || ctx.Err() != nil:
			for _, input := range inputs {
				if err := input.unchanged(ctx, c.admin); err != nil {
					return err
				}
			}
			answered = time.Now()
		case time.Since(answered) > c.cluster.patience():
			return fmt.Errorf("%w (for %s)", err, c.cluster.patience())
		default:
			c.logger.Warn().Err(err).Msg("waiting for the cluster")
		}
	}
	return nil
}
