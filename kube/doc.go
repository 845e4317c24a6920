// Package kube reads, watches and changes Kubernetes clusters.
//
// A Config is read once and gives one Cluster per context. A Cluster sends
// each call once, returns model values and classed faults, and keeps trimmed
// copies of what it watches.
//
// Kubeconfig parsing, TLS, authentication and the API types are client-go's.
// Its REST client and informers are not used: the first retries behind the
// caller's back, and the second holds a whole list in memory before trimming it.
package kube
