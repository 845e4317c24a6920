// Package document reads the documents that Kubernetes and Azure hold about a row, and writes
// them as YAML. No text leaves it before its secrets and user data have been redacted.
package document

import (
	"context"
	"errors"
	"time"

	"github.com/fleettui/fleettui/model"
)

// readLimit allows for a login, and for a busy server's queue.
const readLimit = 2 * time.Minute

// Ref names one document: an Azure resource by its ID, or else an object of a cluster.
type Ref struct {
	Kind string // as a person names it: Node, VM, agent pool
	ID   model.ID

	Cluster model.ClusterRef
	// Resource is the path of the object's collection below its API, such as nodes.
	APIVersion, Resource string
	Namespace, Name      string
}

// InAzure reports whether ARM holds the document.
func (r Ref) InAzure() bool { return r.ID != "" }

// Document is redacted YAML. Its only control character is the newline.
type Document struct {
	YAML     string
	Redacted int // how many values were hidden, in whole or in part
}

// Reader reads documents on demand. Its functions return JSON.
type Reader struct {
	Azure   func(context.Context, model.ID) ([]byte, error) // nil when Azure is off
	Cluster func(context.Context, Ref) ([]byte, error)
}

// Read asks the document's source. It blocks.
func (r Reader) Read(ctx context.Context, ref Ref) (Document, error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	var data []byte
	var err error
	switch {
	case !ref.InAzure():
		data, err = r.Cluster(ctx, ref)
	case r.Azure == nil:
		err = errors.New("it is in Azure, which is off; start fleettui without --no-azure")
	default:
		data, err = r.Azure(ctx, ref.ID)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Document{}, errors.New("it did not answer in time")
	} else if err != nil {
		return Document{}, errors.New(scrub(err.Error())) // a server may quote what it holds
	}
	return FromJSON(data)
}
