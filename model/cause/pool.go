package cause

import (
	"cmp"

	"github.com/fleettui/fleettui/model"
)

// OfGroup is a cause that lies in the evidence's pool, or its cluster, and not in one machine. It may be nil.
func OfGroup(e Evidence) *Cause {
	return cmp.Or(clusterStopped(e), poolStopped(e), operationFailed(e))
}

func (e Evidence) agentPoolID() model.ID {
	return e.Cluster.ID + "/agentPools/" + model.ID(e.Pool.Agent.Name)
}

func clusterStopped(e Evidence) *Cause {
	if e.Cluster == nil || e.Cluster.AKS == nil || !e.Cluster.AKS.Stopped {
		return nil
	}
	c := &Cause{Name: "cluster-stopped", Text: "The cluster is stopped", Advice: "start it with `az aks start`", Restates: true}
	if last, found := e.lastWrite(e.Cluster.ID, "stop", "start"); found && last.Verb() == "stop" {
		c.Text, c.Since = caller(last)+" stopped the cluster "+e.at(last.Time), last.Time
	}
	return c
}

func poolStopped(e Evidence) *Cause {
	if e.Pool == nil || e.Pool.Agent == nil || !e.Pool.Agent.Stopped {
		return nil
	}
	return &Cause{Name: "pool-stopped", Text: "The pool is stopped", Advice: "start it with `az aks nodepool start`", Restates: true}
}

// operationFailed gives the error of the operation that left a pool or a cluster Failed.
func operationFailed(e Evidence) *Cause {
	var id model.ID
	var state string
	switch {
	case e.Pool != nil && e.Pool.Agent != nil:
		id, state = e.agentPoolID(), e.Pool.Agent.State
	case e.Pool == nil && e.Cluster.AKS != nil:
		id, state = e.Cluster.ID, e.Cluster.AKS.State
	}
	if state != model.StateFailed && state != model.StateCanceled {
		return nil
	}
	c := &Cause{Name: "operation-failed", Text: "Its last AKS operation ended " + state, Advice: "mend what stopped it; any change to it resumes that operation"}
	for _, a := range e.Activity {
		if id.Is(a.Resource) {
			if a.Failed() {
				c.Text, c.Since = quoting(c.Text+" (begun by "+cmp.Or(a.Caller, "Azure")+" "+e.at(a.Time)+")", a.Error), a.Time
			}
			break
		}
	}
	return c
}
