// Package wire decodes the API server's replies, in protobuf or JSON. Unlike client-go's
// serializers, it reads a list item by item, and can skip the protobuf fields that are not wanted.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A protobuf reply is this prefix and then a runtime.Unknown, whose raw field holds the object.
var protobufPrefix = []byte("k8s\x00")

const (
	unknownRaw   protowire.Number = 2
	listMetadata protowire.Number = 1
	listItems    protowire.Number = 2

	maxObjectSize = 64 << 20
)

var errMalformed = errors.New("malformed protobuf")

// protoMessage is an API type with generated protobuf code.
type protoMessage interface{ Unmarshal([]byte) error }

// decoder decodes protobuf messages, reusing its scratch space.
type decoder struct {
	keep    Fields
	scratch []byte
}

func (d *decoder) message(data []byte, into any) error {
	message, ok := into.(protoMessage)
	if !ok {
		return fmt.Errorf("%T has no protobuf form", into)
	}
	if d.keep == nil {
		return message.Unmarshal(data)
	}
	var err error
	if d.scratch, err = d.keep.prune(d.scratch[:0], data); err != nil {
		return err
	}
	return message.Unmarshal(d.scratch)
}

// Decode reads one whole object, in either encoding.
func Decode(data []byte, into any, keep Fields) error {
	return (&decoder{keep: keep}).object(data, into)
}

func (d *decoder) object(data []byte, into any) error {
	envelope, isProtobuf := bytes.CutPrefix(data, protobufPrefix)
	if !isProtobuf {
		return json.Unmarshal(data, into)
	}
	for len(envelope) > 0 {
		number, _, size := protowire.ConsumeField(envelope)
		if size < 0 {
			break
		}
		if number == unknownRaw {
			_, _, tagSize := protowire.ConsumeTag(envelope)
			raw, _ := protowire.ConsumeBytes(envelope[tagSize:])
			return d.message(raw, into)
		}
		envelope = envelope[size:]
	}
	return errMalformed
}

// DecodeList hands over the items of a list as they arrive, so that a page is never in memory whole.
// each may keep the parts of an item, and not the item itself.
func DecodeList[W any](body io.Reader, keep Fields, each func(*W)) (metav1.ListMeta, error) {
	return StreamList(body, keep, func(metav1.ListMeta) {}, each)
}

// StreamList is DecodeList, and also hands over the list's metadata as soon as it has arrived.
func StreamList[W any](body io.Reader, keep Fields, begin func(metav1.ListMeta), each func(*W)) (metav1.ListMeta, error) {
	reader := bufio.NewReaderSize(body, 32<<10)
	if prefix, _ := reader.Peek(len(protobufPrefix)); !bytes.Equal(prefix, protobufPrefix) {
		return decodeJSONList(reader, begin, each)
	}
	_, _ = reader.Discard(len(protobufPrefix)) // just peeked

	var meta metav1.ListMeta
	left, err := seekRaw(reader)
	if err != nil {
		return meta, err
	}
	items := decoder{keep: keep}
	var value []byte
	item := new(W)
	for left > 0 {
		number, size, err := readFieldHeader(reader)
		if err != nil {
			return meta, err
		}
		if value, err = readValue(reader, value, size); err != nil {
			return meta, err
		}
		left -= protowire.SizeTag(number) + protowire.SizeBytes(size)
		switch number {
		case listMetadata:
			if err = meta.Unmarshal(value); err == nil {
				begin(meta)
			}
		case listItems:
			*item = *new(W)
			if err = items.message(value, item); err == nil {
				each(item)
			}
		}
		if err != nil {
			return meta, err
		}
	}
	_, _ = io.Copy(io.Discard, reader) // lets the connection be used again
	return meta, nil
}

// seekRaw reads up to the object in an envelope and returns its size.
func seekRaw(reader *bufio.Reader) (int, error) {
	for {
		number, size, err := readFieldHeader(reader)
		if err != nil || number == unknownRaw {
			return size, err
		}
		if _, err := reader.Discard(size); err != nil {
			return 0, err
		}
	}
}

// readFieldHeader reads a tag and a length. Envelopes and lists have only fields with lengths.
func readFieldHeader(reader *bufio.Reader) (protowire.Number, int, error) {
	tag, err := binary.ReadUvarint(reader)
	if err != nil {
		return 0, 0, err
	}
	size, err := binary.ReadUvarint(reader)
	if err != nil {
		return 0, 0, err
	}
	number, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType || int(size) < 0 {
		return 0, 0, errMalformed
	}
	return number, int(size), nil
}

func readValue(reader io.Reader, buffer []byte, size int) ([]byte, error) {
	if size > maxObjectSize {
		return nil, errMalformed
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(reader, buffer)
	return buffer, err
}

func decodeJSONList[W any](reader io.Reader, begin func(metav1.ListMeta), each func(*W)) (metav1.ListMeta, error) {
	var list struct {
		Metadata *metav1.ListMeta `json:"metadata"`
		Items    []*W             `json:"items"`
	}
	if err := json.NewDecoder(reader).Decode(&list); err != nil {
		return metav1.ListMeta{}, err
	}
	if list.Metadata == nil || slices.Contains(list.Items, nil) {
		return metav1.ListMeta{}, errors.New("it is not a list of objects")
	}
	begin(*list.Metadata)
	for _, item := range list.Items {
		each(item)
	}
	return *list.Metadata, nil
}
