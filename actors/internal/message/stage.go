package message

// StageSize is how many events go through each step of admission together. Short loops
// keep their variables in registers, which one loop around the calls to user code cannot.
const StageSize = 128

// Stage is what is known of the events that are being admitted, in columns.
type Stage[K comparable] struct {
	Keys              [StageSize]K
	Times, Watermarks [StageSize]int64
	Hashes            [StageSize]uint64
	// Filtered is true for the events that the spec's Filter leaves out.
	Filtered [StageSize]bool
	// Places has each event's index in its block, once it is there.
	Places [StageSize]uint8
}

// Deal adds staged events, from an index on, to their shards' blocks, and returns the index of the
// first that finds no room. arrival is the number of the event at from. Filtered events only use up their numbers.
func Deal[K comparable, T any](s *Stage[K], values []T, from int, arrival uint64, blocks []*Block[K]) int {
	end := uint(min(len(values), StageSize))
	for i := uint(from); i < end; i, arrival = i+1, arrival+1 {
		if s.Filtered[i] {
			continue
		}
		shard, hash := Split(s.Hashes[i], len(blocks))
		b := blocks[shard]
		if b.Full() {
			return int(i)
		}
		at := uint8(b.Len)
		b.Len++
		h := &b.Headers[at]
		h.TS, h.Seq, h.Watermark = s.Times[i], arrival, s.Watermarks[i]
		b.Tags[at], s.Places[i] = hash, at
		b.Keys[at] = s.Keys[i]
		ValuesOf[T](b)[at] = values[i]
	}
	return len(values)
}

// Append is Deal for events that are all for one shard, and not filtered. It copies a column at a time.
func Append[K comparable, T any](s *Stage[K], values []T, from int, arrival uint64, blocks []*Block[K]) int {
	shard, _ := Split(s.Hashes[from], len(blocks))
	b := blocks[shard]
	if b.Full() {
		return from
	}
	n := copy(ValuesOf[T](b)[b.Len:], values[from:])
	s.appendTo(b, from, n, arrival)
	return from + n
}

func (s *Stage[K]) appendTo(b *Block[K], from, n int, arrival uint64) {
	at := uint8(b.Len)
	copy(b.Keys[at:], s.Keys[from:from+n])
	b.Len += n
	for i, end := uint(from), min(uint(from+n), StageSize); i < end; i, at, arrival = i+1, at+1, arrival+1 {
		h := &b.Headers[at]
		h.TS, h.Seq, h.Watermark = s.Times[i], arrival, s.Watermarks[i]
		_, b.Tags[at] = Split(s.Hashes[i], 1)
		s.Places[i] = at
	}
}
