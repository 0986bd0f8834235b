// Package pagetest has a pager for tests of what saves and spills pages.
package pagetest

import (
	"errors"
	"slices"
)

// Pager keeps pages in a map.
type Pager struct {
	Pages map[uint64][]byte
	last  uint64
}

// New returns a pager with no pages.
func New() *Pager { return &Pager{Pages: map[uint64][]byte{}} }

// Save keeps a copy of a page, and returns its ID.
func (p *Pager) Save(data []byte) uint64 {
	p.last++
	p.Pages[p.last] = slices.Clone(data)
	return p.last
}

// Load returns a page, unless it has been freed.
func (p *Pager) Load(id uint64) ([]byte, error) {
	if data, ok := p.Pages[id]; ok {
		return data, nil
	}
	return nil, errors.New("no such page")
}

// Free forgets a page.
func (p *Pager) Free(id uint64) { delete(p.Pages, id) }
