package kafka

import (
	"context"
	"log/slog"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/internal/logging"
)

// link is a source's or sink's watch on its cluster.
type link struct {
	connection
	topic topic
	// alive ends, with the cause, when the watch fails or the link is closed.
	alive   context.Context
	end     context.CancelCauseFunc
	watched chan struct{}
}

func openLink(ctx context.Context, cluster Cluster, logger zerolog.Logger, name string, reads bool) (*link, error) {
	c, err := cluster.connect(ctx, logging.SetOr(logger, slog.Default()))
	if err != nil {
		return nil, err
	}
	l := &link{connection: c, watched: make(chan struct{})}
	if l.topic, err = c.userTopic(ctx, name); err != nil {
		c.admin.Close()
		return nil, err
	}
	var inputs []topic
	if reads {
		inputs = append(inputs, l.topic)
	}
	l.alive, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer close(l.watched)
		l.end(c.watch(l.alive, inputs...))
	}()
	return l, nil
}

// do runs a call that the watch can cut short. The call does its own retrying,
// for the cluster's patience, so the stream must not add to that.
func (l *link) do(ctx context.Context, call func(context.Context) error) error {
	bound, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.alive, cancel)()
	var err error
	if l.alive.Err() == nil {
		if err = call(bound); err == nil {
			return nil
		}
	}
	switch {
	case l.alive.Err() != nil:
		return api.Permanent(context.Cause(l.alive))
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return api.Permanent(err)
}

func (l *link) close() {
	l.end(kgo.ErrClientClosed)
	<-l.watched
	l.admin.Close()
}
