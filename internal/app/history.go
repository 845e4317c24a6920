package app

import "github.com/fleettui/fleettui/ops/describe"

// History returns a new reader of the sources that are read on demand.
func (a *App) History() *describe.Reader {
	reader := &describe.Reader{Cluster: a.Engine.Env().Cluster, Jobs: a.Engine.Jobs}
	if a.Azure != nil {
		reader.Cloud = a.Azure
	}
	return reader
}
