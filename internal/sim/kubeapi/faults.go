package kubeapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Outage is how the server is failing.
type Outage int

const (
	// Up is no outage.
	Up Outage = iota
	// Refuse breaks every connection, open watches included.
	Refuse
	// Hang holds every request, and silences open watches, until the outage ends.
	Hang
)

// Rule picks requests to deny. An empty field matches anything.
type Rule struct {
	Verb string
	// Resource is written as in RBAC: "pods" or "pods/eviction".
	Resource  string
	Namespace string
}

// Hook sees a request and may fail it. An API status error reaches the client
// as it is, http.ErrAbortHandler breaks the connection, and any other is a 500.
// No lock is held, so a hook may block or use Server.Client.
type Hook func(Request) error

// faults apply to every client but those of AdminConfig.
type faults struct {
	mu            sync.Mutex
	outage        Outage
	outageChanged chan struct{}
	denied        []Rule
	before, after Hook
	writes        []Request
}

// SetOutage starts or ends an outage.
func (s *Server) SetOutage(outage Outage) {
	s.faults.mu.Lock()
	if s.faults.outageChanged != nil {
		close(s.faults.outageChanged)
	}
	s.faults.outage, s.faults.outageChanged = outage, make(chan struct{})
	s.faults.mu.Unlock()
	if outage == Refuse {
		s.DropWatches()
	}
}

// Deny replaces the deny list. A matching request is forbidden, and an access
// review says so beforehand.
func (s *Server) Deny(rules ...Rule) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.denied = rules
}

// SetHook sets the hook that runs before each request. Nil removes it.
func (s *Server) SetHook(hook Hook) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.before = hook
}

// SetAfterHook sets the hook that runs once a write has succeeded. Its error
// takes the place of the reply, and the write stands. Nil removes it.
func (s *Server) SetAfterHook(hook Hook) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.after = hook
}

// Writes returns every write attempted so far, whatever its outcome. Access
// and identity reviews store nothing, and are left out.
func (s *Server) Writes() []Request {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return slices.Clone(s.faults.writes)
}

// DropWatches ends every open watch.
func (s *Server) DropWatches() {
	s.transact(func() {
		for _, t := range s.tables {
			for w := range t.watchers {
				if !w.admin {
					w.end()
				}
			}
		}
	})
}

// Compact forgets all history, so that a client that resumes a watch from an
// earlier revision, or continues a list, gets 410 and must list again.
func (s *Server) Compact() {
	s.transact(func() {
		s.pages.snapshots = nil
		for _, t := range s.tables {
			t.history, t.compacted = nil, s.revision
		}
	})
}

// reachable waits out a hang, and reports whether the call may go on.
func (s *Server) reachable(c *call) bool {
	for {
		s.faults.mu.Lock()
		outage, changed := s.faults.outage, s.faults.outageChanged
		s.faults.mu.Unlock()
		if outage != Hang {
			return outage == Up
		}
		select {
		case <-changed:
		case <-c.http.Context().Done():
			return false
		case <-s.done:
			return false
		}
	}
}

// admit records a call and applies the faults that come before it is served.
func (s *Server) admit(c *call) error {
	s.faults.mu.Lock()
	if c.isWrite() {
		s.faults.writes = append(s.faults.writes, c.Request)
	}
	hook := s.faults.before
	s.faults.mu.Unlock()

	if !s.reachable(c) {
		return http.ErrAbortHandler
	}
	if c.res != nil && !c.res.virtual && s.faults.denies(c.Verb, c.Resource, c.Subresource, c.Namespace) {
		scope := "at the cluster scope"
		if c.Namespace != "" {
			scope = fmt.Sprintf("in the namespace %q", c.Namespace)
		}
		return apierrors.NewForbidden(c.res.groupResource(), c.Name, fmt.Errorf("User %q cannot %s resource %q in API group %q %s", //nolint:staticcheck // The real server's words.
			userName, c.Verb, rbacName(c.Resource, c.Subresource), c.res.group, scope))
	}
	if hook != nil {
		return hook(c.Request)
	}
	return nil
}

// finish applies the fault that comes after a call is served.
func (f *faults) finish(c *call, outcome error) error {
	f.mu.Lock()
	hook := f.after
	f.mu.Unlock()
	if hook == nil || outcome != nil || !c.isWrite() {
		return nil
	}
	return hook(c.Request)
}

func (f *faults) denies(verb, resource, subresource, namespace string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.denied, func(rule Rule) bool {
		return (rule.Verb == "" || rule.Verb == verb) && (rule.Resource == "" || rule.Resource == rbacName(resource, subresource)) &&
			(rule.Namespace == "" || rule.Namespace == namespace)
	})
}

func rbacName(resource, subresource string) string {
	return strings.TrimSuffix(resource+"/"+subresource, "/")
}
