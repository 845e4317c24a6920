package controlplane

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

const (
	auditPolicyFile = "audit-policy.yaml"
	auditLogFile    = "audit.log"

	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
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
	Time        time.Time
	Verb        string
	Resource    string
	Subresource string
	Namespace   string
	Name        string
	URI         string // shows the query, such as dryRun=All
	// Code is the reply's status. It is logged just after the reply is sent, and is 0 until then.
	Code int
}

type auditEvent struct {
	AuditID                  string
	Verb                     string
	RequestURI               string
	RequestReceivedTimestamp time.Time
	User                     struct{ Username string }
	ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus           struct{ Code int }
}

// Writes reads a user's writes from the API server's audit log, in order of
// arrival. Access and identity reviews store nothing, and are left out.
func (cp *ControlPlane) Writes(user string) ([]Write, error) {
	log, err := os.ReadFile(cp.path(auditLogFile))
	if err != nil {
		return nil, err
	}
	var writes []Write
	positions := map[string]int{}
	// The last line may still be being written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if event.User.Username != user {
			continue
		}
		// A request is logged on arrival, and again with its outcome.
		if _, seen := positions[event.AuditID]; !seen {
			positions[event.AuditID] = len(writes)
			writes = append(writes, Write{})
		}
		object := event.ObjectRef
		writes[positions[event.AuditID]] = Write{
			Time:        event.RequestReceivedTimestamp,
			Verb:        event.Verb,
			Resource:    object.Resource,
			Subresource: object.Subresource,
			Namespace:   object.Namespace,
			Name:        object.Name,
			URI:         event.RequestURI,
			Code:        event.ResponseStatus.Code,
		}
	}
	return writes, nil
}
