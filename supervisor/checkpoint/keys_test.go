package checkpoint_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/rs/zerolog"

	"github.com/oriel-stream/oriel/actors"
	"github.com/oriel-stream/oriel/api"
	"github.com/oriel-stream/oriel/api/codec"
	"github.com/oriel-stream/oriel/supervisor/checkpoint"
	"github.com/oriel-stream/oriel/windowing"
)

func TestKeysCountsEachKeysPages(t *testing.T) {
	const many = 20_000
	ctx, store, system := t.Context(), checkpoint.NewMemory(), actors.NewSystem(zerolog.Nop())
	defer system.Shutdown()
	ints, _ := codec.DefaultKey[int]()
	if _, err := checkpoint.Keys(ctx, store, ints); !errors.Is(err, checkpoint.ErrNotFound) {
		t.Errorf("an empty store gave %v", err)
	}
	op := windowing.Collect(windowing.Spec[int, int]{Key: func(n int) int { return n % 10 }, Window: windowing.TumblingCount(2 * many)})
	sink := api.SinkFunc[int, []int](func(context.Context, api.Batch[int, []int]) error { return nil })
	stream, err := actors.Spawn(system.Root, op, sink, actors.Config{Store: store})
	if err != nil {
		t.Fatal(err)
	}
	events := []int{8}
	for i := range many { // equal events would take no room
		events = append(events, i*i%9973*10+7)
	}
	_, err = stream.Send(ctx, events...)
	if err := errors.Join(err, stream.Stop(ctx)); err != nil {
		t.Fatal(err)
	}

	keys, err := checkpoint.Keys(ctx, store, ints)
	slices.SortFunc(keys, func(a, b checkpoint.KeySummary[int]) int { return a.Key - b.Key })
	if err != nil || len(keys) != 2 || keys[0].Key != 7 || keys[0].Events != many || keys[0].Bytes < many || keys[1].Events != 1 || keys[1].Bytes > 200 {
		t.Errorf("got %v, %v", keys, err)
	}
	texts, _ := codec.DefaultKey[string]()
	if _, err := checkpoint.Keys(ctx, store, texts); !errors.Is(err, checkpoint.ErrMismatch) {
		t.Errorf("another codec gave %v", err)
	}
}
