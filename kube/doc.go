// Package kube reads, watches and changes Kubernetes clusters.
//
// A Config is read once and gives one Cluster per context. A Cluster sends
// each call once, returns model values and classed faults, and keeps trimmed
// copies of what it watches.
//
// Kubeconfig parsing, TLS, authentication and the API types are client-go's.
// Its REST client and informers are not used: the first retries behind the
// caller's back, and the second holds a whole list in memory before trimming it.
//
// Reads are either direct, through request.go and list.go, or from the cache. The cache is
// filled in four layers:
//
//   - A mirror (mirror.go) lists and watches one collection, and keeps a trimmed copy of it.
//   - publish.go has the mirror of each collection, and passes its changes to the cache and the sink.
//   - A watcher (watcher.go) keeps one mirror running through failures, and reports its state.
//   - feeds (feeds.go) starts and stops the watchers, and health.go tells them when the server is down.
package kube
