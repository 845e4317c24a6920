package kube

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// fields names the protobuf fields to keep of a message. A nil value keeps all of a field.
type fields map[protowire.Number]fields

// The protobuf fields that trim.go reads, by their numbers in k8s.io/api's generated.proto.
var (
	// name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations, ownerReferences, finalizers
	metadataFields  = fields{1: nil, 3: nil, 5: nil, 6: nil, 8: nil, 9: nil, 11: nil, 12: nil, 13: nil, 14: nil}
	containerFields = fields{8: {2: nil}, 24: nil} // resources.requests, restartPolicy

	nodeFields = fields{
		1: metadataFields,
		2: nil,                                       // spec
		3: {2: nil, 4: nil, 5: nil, 7: nil, 10: nil}, // status: allocatable, conditions, addresses, nodeInfo, volumesAttached
	}
	podFields = fields{
		1: metadataFields,
		2: {
			1:  {1: nil, 2: {2: nil, 10: nil, 29: {}}}, // volumes: name, emptyDir, persistentVolumeClaim, ephemeral
			2:  containerFields,
			7:  nil,      // nodeSelector
			10: nil,      // nodeName
			18: {1: nil}, // affinity.nodeAffinity
			20: containerFields,
			22: nil, // tolerations
			25: nil, // priority
			32: nil, // overhead
			40: nil, // resources
		},
		3: {1: nil, 2: {1: nil, 2: nil}, 7: nil}, // status: phase, each condition's type and status, startTime
	}
)

// prune appends to out the kept fields of a message, so that the rest is never decoded.
func (keep fields) prune(out, message []byte) ([]byte, error) {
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
