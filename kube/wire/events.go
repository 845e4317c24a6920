package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// EventReader reads the events of a watch, in either encoding. Each event takes the memory of the last.
type EventReader struct {
	reader  *bufio.Reader
	json    *json.Decoder
	frame   []byte
	event   metav1.WatchEvent
	objects decoder
}

// NewEventReader reads the body of a watch's reply.
func NewEventReader(body io.Reader) *EventReader { return &EventReader{reader: bufio.NewReader(body)} }

// Next reads an event, and returns its type.
func (r *EventReader) Next() (watch.EventType, error) {
	if r.json == nil {
		// A protobuf frame starts with its length, and none is long enough to start with a brace.
		if first, _ := r.reader.Peek(1); string(first) == "{" {
			r.json = json.NewDecoder(r.reader)
		}
	}
	r.event = metav1.WatchEvent{Object: runtime.RawExtension{Raw: r.event.Object.Raw[:0]}}
	if r.json != nil {
		err := r.json.Decode(&r.event)
		return watch.EventType(r.event.Type), err
	}
	var length [4]byte
	_, err := io.ReadFull(r.reader, length[:])
	if err == nil {
		r.frame, err = readValue(r.reader, r.frame, int(binary.BigEndian.Uint32(length[:])))
	}
	if err == nil {
		err = r.event.Unmarshal(r.frame)
	}
	return watch.EventType(r.event.Type), err
}

// Decode reads the object of the last event.
func (r *EventReader) Decode(into any, keep Fields) error {
	r.objects.keep = keep
	return r.objects.object(r.event.Object.Raw, into)
}
