package kubeapi

import "k8s.io/apimachinery/pkg/runtime"

// Change is one write. Before is nil for a create, and After for a delete. Neither may be modified.
type Change struct {
	Before, After runtime.Object
	// Caller is the User-Agent of the program under test, and empty for a controller or an administrator.
	Caller string
}

// Observe calls a function for each object that exists, and then at every write, before any
// other can happen. The function must be quick, and must not call the Server.
func (s *Server) Observe(observe func(Change)) {
	s.transact(func() {
		for _, t := range s.tables {
			for _, obj := range t.objects {
				observe(Change{After: obj})
			}
		}
		s.observers = append(s.observers, observe)
	})
}
