package store

import (
	"github.com/fleettui/fleettui/model"
)

// ConnectDirectly has the AKS cluster reached through AKS for as long as no context leads to it.
func (s *Store) ConnectDirectly(id model.ID) {
	s.post(func() { s.direct, s.relayout = model.AppendID(s.direct, id), true })
}

// bindDirect gives a stand-in context to each cluster that has none and is to be reached through AKS.
func (l *layout) bindDirect() {
	for _, cluster := range l.clusters {
		if aks := cluster.AKS; cluster.Context == "" && aks != nil && aks.API.Host != "" && l.wantsDirect(cluster) {
			cluster.Context, cluster.Server = model.DirectContext(aks.ID), "https://"+aks.API.Host
		}
	}
}

func (l *layout) wantsDirect(cluster *model.Cluster) bool {
	for _, id := range l.store.direct {
		if id.Is(cluster.ID) {
			return true
		}
	}
	byConfig := l.store.options.DirectConnect && cluster.AKS.API.Entra || cluster.Spec != nil && cluster.Spec.AdminCredential
	return byConfig && !cluster.AKS.Stopped
}
