package flat

import (
	"encoding/binary"
	"math"
)

// The first byte of a CBOR item (RFC 8949, section 3) has a major type in its
// top three bits. The rest is a small argument, or says how wide the argument is.
const (
	majorUnsigned = 0 << 5
	majorNegative = 1 << 5
	majorText     = 3 << 5
	majorMap      = 5 << 5
	majorMask     = 7 << 5
	majorInvalid  = 0xff
	oneByte       = 24 // the next three stand for two, four and eight bytes
	headFalse     = 0xf4
	headTrue      = 0xf5
	headNull      = 0xf6
	headFloat32   = 0xfa
	headFloat64   = 0xfb
)

func appendHead(dst []byte, major byte, arg uint64) []byte {
	switch {
	case arg < oneByte:
		return append(dst, major|byte(arg))
	case arg <= math.MaxUint8:
		return append(dst, major|oneByte, byte(arg))
	case arg <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, major|(oneByte+1)), uint16(arg))
	case arg <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, major|(oneByte+2)), uint32(arg))
	default:
		return binary.BigEndian.AppendUint64(append(dst, major|(oneByte+3)), arg)
	}
}

func readHead(data []byte) (major byte, arg uint64, rest []byte) {
	if len(data) == 0 {
		return majorInvalid, 0, nil
	}
	major, info, rest := data[0]&majorMask, data[0]&^majorMask, data[1:]
	if info < oneByte {
		return major, uint64(info), rest
	}
	width := 1 << (info - oneByte)
	if width > min(8, len(rest)) {
		return majorInvalid, 0, nil
	}
	if len(rest) >= 8 {
		return major, binary.BigEndian.Uint64(rest) >> (64 - 8*width), rest[width:]
	}
	for _, b := range rest[:width] {
		arg = arg<<8 | uint64(b)
	}
	return major, arg, rest[width:]
}

// AppendText appends the encoding of a string.
func AppendText[S string | []byte](dst []byte, s S) []byte {
	return append(appendHead(dst, majorText, uint64(len(s))), s...)
}

func readText(data []byte) (text, rest []byte, ok bool) {
	major, size, rest := readHead(data)
	if major != majorText || size > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:size], rest[size:], true
}
