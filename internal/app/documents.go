package app

import (
	"context"

	"github.com/fleettui/fleettui/ops/document"
)

// Documents returns the reader of Kubernetes objects and ARM resources, as their sources hold them.
func (a *App) Documents() document.Reader {
	reader := document.Reader{Cluster: a.readObject}
	if a.Azure != nil {
		reader.Azure = a.Azure.ReadDocument
	}
	return reader
}

func (a *App) readObject(ctx context.Context, ref document.Ref) ([]byte, error) {
	if _, err := a.Engine.Env().Cluster(ref.Cluster); err != nil { // it says what to do about a missing context
		return nil, err
	}
	a.mu.Lock()
	cluster, err := a.cluster(ref.Cluster)
	a.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return cluster.ReadDocument(ctx, ref.APIVersion, ref.Resource, ref.Namespace, ref.Name)
}
