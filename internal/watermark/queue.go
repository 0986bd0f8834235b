package watermark

import (
	"math"
	"math/bits"
	"slices"
)

// queue orders some of the inputs by a key, and then by their order of adding.
//
// It is a tournament: each input has a leaf, and each node above is a copy of its
// lesser child. Unlike a heap, that moves no input about, so it stays in a few cache lines.
//
// A key that is raised changes only its leaf, so a node may be a copy of what a leaf once was.
// Such a stale node is too low, and so hides no lesser one. When it reaches the root, the
// matches above its leaf are replayed, and those above the leaf's neighbours too.
type queue struct {
	// nodes has the root at 1, and the leaves in its second half.
	nodes []node
	len   int
	// lastStale is the index in the last stale node that reached the root.
	lastStale int
}

type node struct {
	key   int64
	index int
}

var absent = node{math.MaxInt64, math.MaxInt}

// neighbours is how many leaves are brought up to date together. When every input
// moves on at about the same pace, that saves nearly all the replays of single ones.
const neighbours = 32

// first returns the least of a queue that is not empty.
func (q *queue) first() node {
	for leaves := len(q.nodes) / 2; q.nodes[1] != q.nodes[leaves+q.nodes[1].index]; {
		index, width := q.nodes[1].index, min(leaves, neighbours)
		if index == q.lastStale {
			width = 1 // it stays behind the others, so theirs can wait
		}
		q.lastStale = index
		q.replay(index&^(width-1), width)
	}
	return q.nodes[1]
}

func (q *queue) leaf(in *Input) *node { return &q.nodes[len(q.nodes)/2+in.index] }

func (q *queue) has(in *Input) bool { return in.index < len(q.nodes)/2 && q.leaf(in).index == in.index }

// set queues an input under a key, or moves it there.
func (q *queue) set(in *Input, key int64) {
	if !q.has(in) {
		q.len++
		q.grow(in.index)
	}
	*q.leaf(in) = node{key, in.index}
	q.replay(in.index, 1)
}

// raise gives an input a new key, if it is queued. The key must be no lower than its present one.
func (q *queue) raise(in *Input, key int64) {
	if q.has(in) {
		q.leaf(in).key = key
	}
}

func (q *queue) remove(in *Input) {
	if q.has(in) {
		q.len--
		*q.leaf(in) = absent
		q.replay(in.index, 1)
	}
}

// grow makes room for a leaf.
func (q *queue) grow(index int) {
	for index >= len(q.nodes)/2 {
		old := q.nodes[len(q.nodes)/2:]
		leaves := max(2*len(old), 1)
		q.nodes = slices.Repeat([]node{absent}, 2*leaves)
		copy(q.nodes[leaves:], old)
		q.replay(0, leaves)
	}
}

// replay works out the nodes above some leaves. width is a power of two, and index a multiple of it.
func (q *queue) replay(index, width int) {
	nodes := q.nodes
	for from := (len(nodes)/2 + index) / 2; from > 0; from /= 2 {
		width = max(width/2, 1)
		for at := from; at < from+width; at++ {
			nodes[at] = lesser(nodes[2*at], nodes[2*at+1])
		}
	}
}

// lesser compares two nodes as numbers of 128 bits. Which wins is as good as random, so it takes no branch.
func lesser(a, b node) node {
	const sign = 1 << 63
	_, less := bits.Sub64(uint64(b.index), uint64(a.index), 0)
	_, less = bits.Sub64(uint64(b.key)^sign, uint64(a.key)^sign, less)
	mask := -int64(less)
	return node{a.key ^ (a.key^b.key)&mask, a.index ^ (a.index^b.index)&int(mask)}
}
