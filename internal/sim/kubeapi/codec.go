package kubeapi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// decode reads the request's body into an empty object.
func (c *call) decode(into runtime.Object) error {
	var err error
	if strings.HasPrefix(c.http.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
		var decoded runtime.Object
		if decoded, _, err = protobufCodec.Decode(c.body, nil, into); err == nil && decoded != into {
			err = fmt.Errorf("found a %T", decoded)
		}
	} else {
		err = json.Unmarshal(c.body, into)
	}
	if err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("the request's body is not a valid %T: %v", into, err))
	}
	return nil
}

// replyType is the first media type that the client accepts and the resource has.
func (c *call) replyType() string {
	if c.res == nil || c.res.untyped {
		return runtime.ContentTypeJSON
	}
	for accepted := range strings.SplitSeq(c.http.Header.Get("Accept"), ",") {
		if accepted = strings.TrimSpace(accepted); accepted == runtime.ContentTypeProtobuf || accepted == runtime.ContentTypeJSON {
			return accepted
		}
	}
	return runtime.ContentTypeJSON
}

func encode(mediaType string, obj runtime.Object) ([]byte, error) {
	if mediaType == runtime.ContentTypeJSON {
		return json.Marshal(obj)
	}
	var buffer bytes.Buffer
	err := protobufCodec.Encode(obj, &buffer)
	return buffer.Bytes(), err
}

func writeObject(w http.ResponseWriter, c *call, code int, obj runtime.Object) error {
	mediaType := c.replyType()
	data, err := encode(mediaType, obj)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(code)
	_, _ = w.Write(data)
	return nil
}

var statusType = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}

func statusOf(err error) *metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta = statusType
	return &status
}

func success(code int32) *metav1.Status {
	return &metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess, Code: code}
}

func writeError(w http.ResponseWriter, c *call, err error) {
	status := statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	if err := writeObject(w, c, int(status.Code), status); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// writeEvent writes one frame of a watch: a line of JSON, or protobuf after its length.
func writeEvent(w io.Writer, mediaType string, event watch.Event) error {
	raw, err := encode(mediaType, event.Object)
	if err != nil {
		return err
	}
	wrapped := metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: raw}}
	if mediaType == runtime.ContentTypeJSON {
		return json.NewEncoder(w).Encode(wrapped)
	}
	frame := make([]byte, 4+wrapped.Size())
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	if _, err := wrapped.MarshalToSizedBuffer(frame[4:]); err != nil {
		return err
	}
	_, err = w.Write(frame)
	return err
}
