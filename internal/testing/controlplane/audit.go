package controlplane

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

const (
	auditPolicyFile = "audit-policy.yaml"
	auditLogFile    = "audit.log"

	// Each write is logged once, on arrival, so it is in the log before its reply is sent.
	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete, Panic]
rules:
- level: None
  users: [` + system + `, "system:apiserver"]
- level: None
  resources: [{group: authorization.k8s.io}, {group: authentication.k8s.io}]
- level: Metadata
  verbs: [create, update, patch, delete, deletecollection]
`
)

// Write is one write that a user attempted.
type Write struct {
	Verb        string
	Resource    string
	Subresource string
	Namespace   string
	Name        string
}

type auditEvent struct {
	Verb      string
	User      struct{ Username string }
	ObjectRef struct{ Resource, Subresource, Namespace, Name string }
}

// Writes reads a user's writes from the API server's audit log, in order of
// arrival. Access and identity reviews store nothing, and are left out.
func (cp *ControlPlane) Writes(user string) ([]Write, error) {
	log, err := os.ReadFile(cp.path(auditLogFile))
	if err != nil {
		return nil, err
	}
	var writes []Write
	// The last line may still be being written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if object := event.ObjectRef; event.User.Username == user {
			writes = append(writes, Write{event.Verb, object.Resource, object.Subresource, object.Namespace, object.Name})
		}
	}
	return writes, nil
}
