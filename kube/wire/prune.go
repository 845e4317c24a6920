package wire

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Fields names the protobuf fields to keep of a message. A nil value keeps all of a field.
type Fields map[protowire.Number]Fields

// prune appends to out the kept fields of a message, so that the rest is never decoded.
func (keep Fields) prune(out, message []byte) ([]byte, error) {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, errMalformed
		}
		field := message[:size]
		message = message[size:]
		inner, kept := keep[number]
		if !kept {
			continue
		}
		if inner == nil || wireType != protowire.BytesType {
			out = append(out, field...)
			continue
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tagSize:])
		out = append(out, field[:tagSize]...)
		start := len(out)
		var err error
		if out, err = inner.prune(out, value); err != nil {
			return nil, err
		}
		var length [binary.MaxVarintLen64]byte
		out = slices.Insert(out, start, protowire.AppendVarint(length[:0], uint64(len(out)-start))...)
	}
	return out, nil
}
