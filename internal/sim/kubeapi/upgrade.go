package kubeapi

import (
	"fmt"
	"io"
)

// DeprecatedAPI is one that the server reports as having been requested.
type DeprecatedAPI struct{ Group, Version, Resource, RemovedIn string }

// Upgrade replaces the server with one of that version. Watches end, and have to list again.
func (s *Server) Upgrade(version string) {
	s.transact(func() { s.options.Version = version })
	s.Compact()
	s.DropWatches()
}

func (s *Server) version() (version string) {
	s.transact(func() { version = s.options.Version })
	return version
}

func (s *Server) writeMetrics(w io.Writer) {
	fmt.Fprintln(w, "# TYPE apiserver_requested_deprecated_apis gauge")
	for _, api := range s.options.Deprecated {
		fmt.Fprintf(w, "apiserver_requested_deprecated_apis{group=%q,removed_release=%q,resource=%q,subresource=\"\",version=%q} 1\n",
			api.Group, api.RemovedIn, api.Resource, api.Version)
	}
}
