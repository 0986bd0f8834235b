package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/oriel-stream/oriel/connectors/internal/messaging"
)

// transaction is the producer of one partition's owner. Its transactional ID
// belongs to the partition, so opening it fences the owner before. It is for
// one goroutine, and is thrown away at its first error.
type transaction struct {
	*lease
	client   *producer
	open     bool
	watching sync.WaitGroup
	// offset is the input offset of the last commit, or 0. Any goroutine may read it.
	offset atomic.Int64
}

func openTransaction(l *lease) (*transaction, error) {
	client, err := l.newProducer(l.topics, kgo.TransactionalID(l.transactionalID()))
	if err != nil {
		return nil, err
	}
	if err := within(l.ctx, l.stepLimit(), "take over transactional ID "+l.transactionalID(), func(ctx context.Context) error {
		_, _, err := client.ProducerID(ctx)
		return err
	}); err != nil {
		client.Close()
		return nil, err
	}
	t := &transaction{lease: l, client: client}
	t.watching.Go(func() { l.cancel(client.watch(l.ctx, l.stepLimit())) })
	return t, nil
}

// stepLimit is how long a step of a transaction may be stuck. Past the
// TransactionTimeout there is nothing to wait for: the broker has aborted it.
func (s *stage) stepLimit() time.Duration {
	timeout, _ := s.admin.OptValue(kgo.TransactionTimeout).(time.Duration)
	return min(timeout, s.cluster.patience())
}

// produce adds r to the transaction. A failure may surface only at commit.
func (t *transaction) produce(r *kgo.Record) error {
	if t.ctx.Err() != nil {
		return t.fail(nil)
	}
	if !t.open {
		if err := t.client.BeginTransaction(); err != nil {
			return t.fail(brokerError("begin a transaction", err))
		}
		t.open = true
	}
	// Any failure ends the lease: the client would commit the rest.
	t.client.send(t.ctx, r, t.cancel)
	return nil
}

// commit ends a transaction that has records. Unless next is fromStart, it
// takes the group's offset with it, which only a current member may commit.
func (t *transaction) commit(next int64) error {
	if err := t.client.Flush(t.ctx); err != nil || t.ctx.Err() != nil {
		return t.fail(brokerError("flush", err))
	}
	if next != fromStart {
		if err := within(t.ctx, t.stepLimit(), "commit the offset", func(ctx context.Context) error { return t.addOffset(ctx, next) }); err != nil {
			return t.fail(err)
		}
	}
	if err := within(t.ctx, t.stepLimit(), "commit", func(ctx context.Context) error { return t.client.EndTransaction(ctx, kgo.TryCommit) }); err != nil {
		return t.fail(err)
	}
	t.offset.Store(max(next, t.offset.Load()))
	t.open = false
	return nil
}

// addOffset does by hand what the client does only for a group that it consumes itself.
func (t *transaction) addOffset(ctx context.Context, next int64) error {
	id, epoch, err := t.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	err = insist(ctx, func() error {
		add := kmsg.NewPtrAddOffsetsToTxnRequest()
		add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = t.transactionalID(), id, epoch, t.group
		response, err := add.RequestWith(ctx, t.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return err
	}
	return insist(ctx, func() error {
		commit := kmsg.NewPtrTxnOffsetCommitRequest()
		commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = t.transactionalID(), id, epoch, t.group
		commit.MemberID, commit.Generation, commit.InstanceID = t.member.identity()
		commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
			Topic: t.input.name, TopicID: t.input.id,
			Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Partition: t.partition, Offset: next, LeaderEpoch: -1}},
		}}
		response, err := commit.RequestWith(ctx, t.client)
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errors.New("the answer is not for one partition")
		}
		return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	})
}

// insist repeats a request while the coordinator is busy, or a rebalance has
// moved the generation on. If the member is out of the group, the lease ends.
func insist(ctx context.Context, request func() error) error {
	deadline := time.Now().Add(requestTimeout)
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second/2) {
		err := request()
		passing := kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions) ||
			errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
		if !passing || time.Now().After(deadline) || !messaging.Pause(ctx, wait) {
			return err
		}
	}
}

// close aborts what is open, so that read_committed consumers need not wait
// for the next owner or the transaction's timeout, which abort it otherwise.
func (t *transaction) close() {
	defer t.client.Close()
	t.cancel(nil)
	t.watching.Wait()
	if t.open {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), 2*time.Second)
		defer cancel()
		if t.client.AbortBufferedRecords(ctx) == nil {
			_ = t.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
}

func (l *lease) transactionalID() string { return fmt.Sprintf("%s-%d", l.changelog.name, l.partition) }
