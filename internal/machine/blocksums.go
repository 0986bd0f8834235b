package machine

import "github.com/oriel-stream/oriel/internal/view"

const (
	// manyEvents is the size above which a span is merged from blocks, rather than folded.
	manyEvents = 64
	// indexedEvents is the size above which a key with sliders keeps an index before any
	// sum needs one. Otherwise the first sum could have to fold a large window.
	indexedEvents = 256
)

// sum returns a new accumulator of a span. How it groups the events depends on them alone.
func (s *horizonStore[T, A, R]) sum(part span) A {
	if !s.placeInto(part.from, manyEvents).Less(part.to) {
		return s.fold(s.reducer.Zero(), part)
	}
	if s.index == nil {
		s.buildIndex()
	}
	return s.sumBlocks(s.reducer.Zero(), part, len(s.index.levels))
}

// placeInto returns the place of the event that has n before it from a place on, or view.Ending.
func (s *horizonStore[T, A, R]) placeInto(from view.Pos, n int) view.Pos {
	events := &s.history
	if events.Len() <= n {
		return view.Ending
	}
	if at := events.Forward(events.Seek(from), n); at != events.End() {
		return events.PosAt(at)
	}
	return view.Ending
}

func (s *horizonStore[T, A, R]) buildIndex() {
	index, walk := new(blockIndex[A]), s.history.Between(view.Beginning, view.Ending)
	for entries := s.history.Next(&walk); len(entries) > 0; entries = s.history.Next(&walk) {
		for i := range entries {
			index.push(entries[i].Pos)
		}
	}
	s.index = index
	s.recount()
}

// sumBlocks adds the events of a span to acc, in the largest whole blocks up to a height.
func (s *horizonStore[T, A, R]) sumBlocks(acc A, part span, height int) A {
	if height == 0 {
		return s.fold(acc, part)
	}
	level := height - 1
	blocks, first, last := s.index.levels[level], s.index.find(level, part.from), s.index.find(level, part.to)-1
	if last <= first {
		return s.sumBlocks(acc, part, level)
	}
	acc = s.sumBlocks(acc, span{part.from, blocks[first].from}, level)
	for i := first; i < last; i++ {
		acc = s.reducer.Merge(acc, s.blockAcc(level, i))
	}
	return s.sumBlocks(acc, span{blocks[last].from, part.to}, level)
}

// blockAcc returns the accumulator of a whole block, which is not the caller's to change.
func (s *horizonStore[T, A, R]) blockAcc(level, i int) A {
	blocks := s.index.levels[level]
	if b := &blocks[i]; !b.known {
		acc, end := s.reducer.Zero(), blocks[i+1].from
		if level == 0 {
			acc = s.fold(acc, span{b.from, end})
		} else {
			for j := s.index.find(level-1, b.from); s.index.levels[level-1][j].from != end; j++ {
				acc = s.reducer.Merge(acc, s.blockAcc(level-1, j))
			}
		}
		b.acc, b.known = acc, true
	}
	return blocks[i].acc
}

// sumClosedBlocks works out the newest whole blocks while their events are at hand,
// so that no later answer has to do that for a whole window at once.
func (s *horizonStore[T, A, R]) sumClosedBlocks() {
	if heightOf(s.history.LastPos().Seq) > 0 { // the latest event may yet be taken out
		return
	}
	for level, blocks := range s.index.levels {
		if len(blocks) > 1 {
			s.blockAcc(level, len(blocks)-2)
		}
	}
	s.index.closed = false
	s.recount()
}
