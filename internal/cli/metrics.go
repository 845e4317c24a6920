package cli

import (
	"net"
	"net/http"
	"time"

	"github.com/fleettui/fleettui/ops"
)

// serveMetrics serves --metrics-addr, if it was given, and keeps the fleet current for it.
func (s *session) serveMetrics() error {
	if s.flags.metricsAddr == "" {
		return nil
	}
	listener, err := net.Listen("tcp", s.flags.metricsAddr)
	if err != nil {
		return ops.Usagef("cannot serve metrics: %v; give --metrics-addr a free address, such as 127.0.0.1:9090", err)
	}
	server := &http.Server{Handler: s.metrics.Handler(s.app.Store.Snapshot, s.app.Engine.Jobs), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	s.stopMetrics = func() { _, _ = server.Close(), listener.Close() }
	s.notef("Serving metrics at http://%s/metrics", listener.Addr())
	s.app.Live()
	return nil
}
