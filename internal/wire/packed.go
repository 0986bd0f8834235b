package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// putPacked writes one or more numbers as the first and the steps from each to the next. Every
// step takes as many bits as the widest needs, so numbers that stay the same take none.
// It overwrites the list.
func (w *Writer) putPacked(numbers []uint64) {
	w.Uint(numbers[0])
	steps := numbers[:len(numbers)-1]
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range steps {
		steps[i] = numbers[i+1] - numbers[i]
		least, greatest = min(least, int64(steps[i])), max(greatest, int64(steps[i]))
	}
	unit := uint64(1)
	if least < greatest {
		unit = divideByUnit(steps, uint64(least))
	}
	width := uint(bits.Len64(uint64(max(least, greatest)-least) / unit))
	w.Int(least)
	w.Uint(unit)
	w.Uint(uint64(width))
	w.putBits(steps, width)
}

// divideByUnit takes least from each step, and divides them all by a unit, which it returns.
// Times are in nanoseconds, but most are whole seconds or milliseconds.
func divideByUnit(steps []uint64, least uint64) (unit uint64) {
	unit = 1e9
	for i := range steps {
		steps[i] -= least
		for unit > 1 && steps[i]%unit != 0 {
			unit /= 1000
		}
	}
	for i := 0; unit > 1 && i < len(steps); i++ {
		steps[i] /= unit
	}
	return unit
}

// putBits writes the low bits of some numbers, least significant first. The other bits must be 0.
func (w *Writer) putBits(numbers []uint64, width uint) {
	if width == 0 {
		return
	}
	end := len(w.Buf) + (len(numbers)*int(width)+7)/8
	buf := slices.Grow(w.Buf, end-len(w.Buf)+8)
	word, used := uint64(0), uint(0)
	for _, n := range numbers {
		word |= n << (used % 64)
		if used += width; used >= 64 {
			buf = binary.LittleEndian.AppendUint64(buf, word)
			used -= 64
			word = n >> (width - used)
		}
	}
	w.Buf = binary.LittleEndian.AppendUint64(buf, word)[:end]
}

// packed gives the numbers that putPacked wrote, one at a time.
type packed struct {
	number, least, unit uint64
	bits                []byte
	at, width           uint
}

// packed reads a list of n numbers.
func (r *Reader) packed(n int) packed {
	p := packed{number: r.Uint(), least: uint64(r.Int()), unit: r.Uint()}
	width := r.Count()
	size := ((n-1)*min(width, 64) + 7) / 8
	if r.Require(width <= 64 && size <= len(r.Buf)); r.Err == nil {
		p.width, p.bits, r.Buf = uint(width), r.Buf[:size], r.Buf[size:]
	}
	return p
}

func (p *packed) next() uint64 {
	number, rest, shift := p.number, p.bits[min(p.at/8, uint(len(p.bits))):], p.at%8
	if len(rest) < 9 {
		var padded [9]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	step := binary.LittleEndian.Uint64(rest)>>shift | uint64(rest[8])<<(64-shift)
	p.number += p.least + (step&(1<<p.width-1))*p.unit
	p.at += p.width
	return number
}
