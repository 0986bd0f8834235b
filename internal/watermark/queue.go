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
type queue struct {
	// nodes has the root at 1, and the leaves in its second half.
	nodes []node
	len   int
}

type node struct {
	key   int64
	index int
}

var absent = node{math.MaxInt64, math.MaxInt}

// first returns the least of a queue that is not empty.
func (q *queue) first() node { return q.nodes[1] }

func (q *queue) has(in *Input) bool {
	leaves := len(q.nodes) / 2
	return in.index < leaves && q.nodes[leaves+in.index] != absent
}

// set queues an input under a key, or moves it there.
func (q *queue) set(in *Input, key int64) {
	if !q.has(in) {
		q.len++
		q.grow(in.index)
	}
	q.replay(in.index, node{key, in.index})
}

func (q *queue) remove(in *Input) {
	if q.has(in) {
		q.len--
		q.replay(in.index, absent)
	}
}

// grow makes room for a leaf.
func (q *queue) grow(index int) {
	for index >= len(q.nodes)/2 {
		leaves := q.nodes[len(q.nodes)/2:]
		q.nodes = slices.Repeat([]node{absent}, max(4*len(leaves), 2))
		for i, leaf := range leaves {
			q.replay(i, leaf)
		}
	}
}

// replay changes a leaf, and the nodes above it.
func (q *queue) replay(index int, winner node) {
	nodes, at := q.nodes, uint(len(q.nodes)/2+index)
	for nodes[at] = winner; at > 1; at /= 2 {
		winner = lesser(winner, nodes[at^1])
		nodes[at/2] = winner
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
