// Package bench measures the built binary beside k9s and kubectl, against a real API
// server that holds a large cluster and a simulated tenant. It runs only with the bench
// build tag, on Linux. docs/performance.md has the figures. To pass the flags that the tests declare:
//
//	go test -tags bench ./internal/testing/bench -run TestTargetSpeed -v -timeout 1h -args -k9s-memory 8000
//
// # The cluster
//
// Each node has AKS's labels, 20 cached images and 30 running pods. Each pod has one container with
// probes, requests, environment variables and a volume. As protobuf, a node is about 5 kB and a pod
// about 3 kB. The API server is restarted after they are loaded, to fill its caches. No controller,
// scheduler, kubelet or metrics server runs. A busy cluster has the requests of 100 pods and the status
// of 20 nodes changed each second. A slow network is a TCP relay that holds each chunk for 10 ms in each
// direction, for fleettui and its peer alike.
//
// The etcd is 3.4.16, too old for the API server to answer a consistent list from its watch cache. Each
// such list of one node's pods therefore scans them all, which slows kubectl's drain more than a current
// cluster would. The control plane and the terminal emulator share the machine with the program.
//
// # The programs
//
// Each runs in a 200x50 pseudo-terminal, from an empty home folder. fleettui runs with --no-azure, and
// sets its own GOGC. k9s runs with --command nodes and its default settings, splash screen included,
// except that its check for a new release is off.
//
// # The measurements
//
//   - First rows: from starting the process until a node's name is on screen; the median of the starts.
//   - Pod counts: from the last start until the rows on screen show their 30 pods.
//   - All pods: from the last start until the header says that the cluster is live.
//   - CPU at rest: user and system time as a share of one core, for 10 s from 5 s after all pods are in.
//   - CPU when busy: the same, over the next minute.
//   - Filter: from typing /, the last node's number and enter, until that node's row is the only one.
//   - Node change: with that filter on, from just before a request that turns the node NotReady, or Ready
//     again, until its row says so; the median of four.
//   - Peak memory: the most that the process had resident (VmHWM) in the last start.
//   - Commands: from start to exit, with every row printed; the median of three. The download of the pods
//     is one request for protobuf, with gzip or without, whichever is quicker.
//   - Pending pods: the live heap after garbage collection, before and after one read. It is not the peak.
//
// The benchmarks of jobs stand beside the jobs under ops/jobs, and those of 50,000 rows in ui and model.
package bench
