package trim

import "github.com/fleettui/fleettui/kube/wire"

// The protobuf fields that this package reads, by their numbers in k8s.io/api's generated.proto.
var (
	// name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations, ownerReferences, finalizers
	metadataFields        = wire.Fields{1: nil, 3: nil, 5: nil, 6: nil, 8: nil, 9: nil, 11: nil, 12: nil, 13: nil, 14: nil}
	containerFields       = wire.Fields{1: nil, 8: {2: nil}, 24: nil}  // name, resources.requests, restartPolicy
	containerStatusFields = wire.Fields{1: nil, 10: nil, 11: {2: nil}} // name, allocatedResources, resources.requests

	// NodeFields are those that Interner.Node reads.
	NodeFields = wire.Fields{
		1: metadataFields,
		2: nil,                                       // spec
		3: {2: nil, 4: nil, 5: nil, 7: nil, 10: nil}, // status: allocatable, conditions, addresses, nodeInfo, volumesAttached
	}
	// PodFields are those that Interner.Pod reads.
	PodFields = wire.Fields{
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
		3: {
			1:  nil,                      // phase
			2:  {1: nil, 2: nil, 5: nil}, // conditions: type, status, reason
			7:  nil,                      // startTime
			8:  containerStatusFields,
			10: containerStatusFields,
			19: nil,      // allocatedResources
			20: {2: nil}, // resources.requests
			21: nil,      // nodeAllocatableResourceClaimStatuses
		},
	}
)
