package model

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// Activity is one operation in Azure's Activity Log. It holds neither the caller's claims nor the request's body.
type Activity struct {
	Time      time.Time // when it began
	Resource  ID
	Operation string // such as Microsoft.Compute/virtualMachines/deallocate/action
	Status    string // the latest: Started, Accepted, Succeeded, Failed, …
	Error     string
	Caller    string // an email address or an application's ID; "" for Azure itself
	// Health is set, in place of a write, for one of Resource Health's events. It is the event's title.
	Health string

	CorrelationID   string
	ClientRequestID string
}

// Verb is the operation without its resource type, in lower case: write, delete, deallocate, restart, …
func (a Activity) Verb() string {
	return ID(strings.TrimSuffix(strings.ToLower(a.Operation), "/action")).Name()
}

// Failed reports whether the operation is known not to have completed.
func (a Activity) Failed() bool {
	return strings.EqualFold(a.Status, StateFailed) || strings.EqualFold(a.Status, StateCanceled)
}

// ResourceChange is one entry of a resource's change history.
type ResourceChange struct {
	Time          time.Time
	Resource      ID
	Type          string   // Create, Update or Delete
	Properties    []string // each as "path", or "path: old → new" where the values are safe to show
	Actor         string
	CorrelationID string
}

type jobKey struct{}

// WithJob marks the writes made with the context as a job's.
func WithJob(ctx context.Context, job string) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// ClientRequestID is a new GUID for a job's write, or "" outside a job. It starts with the
// job's RequestPrefix, so the Activity Log's rows can be tied to the job with nothing stored.
func ClientRequestID(ctx context.Context) string {
	job, _ := ctx.Value(jobKey{}).(string)
	if job == "" {
		return ""
	}
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return fmt.Sprintf("%s-%x-%x", RequestPrefix(job), random[:2], random[2:])
}

// RequestPrefix is the first three groups of the client request IDs of a job's writes.
func RequestPrefix(job string) string {
	sum := sha256.Sum256([]byte("fleettui job " + job))
	return fmt.Sprintf("%x-%x-%x", sum[:4], sum[4:6], sum[6:8])
}
