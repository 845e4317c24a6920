// Package kube reads, watches and changes Kubernetes clusters.
//
// A Config is read once and gives one Cluster per context. A Cluster returns
// model values and *model.Fault errors, and never sends a write twice. Its
// direct reads and writes have a file for each resource. Its Cached methods
// read what the watches hold: feeds.go starts those, and reflectors.go passes
// their changes to the cache and the sink.
//
// The packages below it are:
//
//   - apiclient: client-go's REST client, with time limits, fault classes and the read-only guard
//   - auth: the runner of a kubeconfig's login plugin
//   - watch: list-and-watch, and the state of each source
//   - wire: decoding of lists and watch events, item by item
//   - trim: the model's small copies of Nodes and pods
package kube
