package kubeapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Request is what a client asked for, in the terms of RBAC. For a path that
// names no resource, such as /readyz, only Verb and Path are set.
type Request struct {
	Verb        string // get, list, watch, create, update, patch or delete
	Path        string
	Resource    string
	Subresource string
	Namespace   string
	Name        string // empty in a list, a watch or a plain create
	DryRun      bool
}

// call is a Request being served.
type call struct {
	Request
	http  *http.Request
	res   *resource
	body  []byte
	admin bool
}

func (c *call) key() key { return key{Namespace: c.Namespace, Name: c.Name} }

func (c *call) isWrite() bool {
	return c.res != nil && !c.res.virtual && c.http.Method != http.MethodGet
}

var errNoRoute = statusError(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")

func statusError(code int32, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

// ServeHTTP serves the Kubernetes API to the program under test.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(w, r, false) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request, admin bool) {
	if s.stopped() {
		panic(http.ErrAbortHandler)
	}
	c, err := s.parse(r, admin)
	if !admin {
		if refusal := s.admit(c); refusal != nil {
			err = refusal
		}
	}
	switch {
	case err != nil:
	case c.res == nil:
		err = s.serveDiscovery(w, c)
	case c.Verb == "watch":
		err = s.serveWatch(w, c)
	default:
		err = s.serveObject(w, c)
	}
	if errors.Is(err, http.ErrAbortHandler) {
		panic(err)
	}
	if err != nil {
		writeError(w, c, err)
	}
}

func (s *Server) serveObject(w http.ResponseWriter, c *call) error {
	var reply runtime.Object
	var err error
	s.transact(func() {
		if !c.admin {
			s.caller = c.http.UserAgent()
		}
		reply, err = s.execute(c)
		s.caller = ""
	})
	if !c.admin {
		if lost := s.faults.finish(c, err); lost != nil {
			return lost
		}
	}
	if err != nil {
		return err
	}
	code := http.StatusOK
	if c.Verb == "create" {
		code = http.StatusCreated
	}
	return writeObject(w, c, code, reply)
}

func (s *Server) execute(c *call) (runtime.Object, error) {
	if c.res.virtual && c.Verb == "create" {
		return s.review(c)
	}
	if err := s.checkPolicies(c, nil, nil); err != nil {
		return nil, err
	}
	if c.res == pods && c.Verb == "create" && c.Subresource == "eviction" {
		return s.evict(c)
	}
	if c.Subresource != "" && (c.Subresource != "status" || !c.res.status) {
		return nil, errNoRoute
	}
	switch named := c.Name != ""; {
	case c.res.virtual:
	case c.Verb == "list":
		return s.listPage(c)
	case c.Verb == "get":
		return s.find(c.res, c.key())
	case c.Verb == "create" && !named:
		return s.create(c)
	case c.Verb == "update" && named:
		return s.update(c)
	case c.Verb == "patch" && named:
		return s.patch(c)
	case c.Verb == "delete" && named && c.Subresource == "":
		return s.delete(c)
	}
	return nil, apierrors.NewMethodNotSupported(c.res.groupResource(), c.Verb)
}

func (s *Server) find(res *resource, k key) (object, error) {
	if obj := s.get(res, k); obj != nil {
		return obj, nil
	}
	return nil, apierrors.NewNotFound(res.groupResource(), k.Name)
}

var verbs = map[string]string{
	http.MethodGet:    "get",
	http.MethodPost:   "create",
	http.MethodPut:    "update",
	http.MethodPatch:  "patch",
	http.MethodDelete: "delete",
}

// parse returns a usable call even beside an error, so that the error can be sent.
func (s *Server) parse(r *http.Request, admin bool) (*call, error) {
	c := &call{Request: Request{Verb: verbs[r.Method], Path: r.URL.Path}, http: r, admin: admin}
	version, parts := splitPath(r.URL.Path)
	if len(parts) == 0 {
		return c, nil
	}
	if len(parts) > 2 && parts[0] == namespaces.name && parts[2] != "status" {
		c.Namespace, parts = parts[1], parts[2:]
	}
	served := s.served()
	i := slices.IndexFunc(served, func(res *resource) bool { return res.name == parts[0] && res.groupVersion() == version })
	if i < 0 || len(parts) > 3 || (c.Namespace != "" && !served[i].namespaced) {
		return c, errNoRoute
	}
	c.res = served[i]
	parts = append(parts, "", "")
	c.Resource, c.Name, c.Subresource = parts[0], parts[1], parts[2]

	query := r.URL.Query()
	if c.Verb == "get" && c.Name == "" {
		c.Verb = "list"
		if watch := query.Get("watch"); watch == "true" || watch == "1" {
			c.Verb = "watch"
		}
	}
	var err error
	if c.body, err = io.ReadAll(r.Body); err != nil {
		return c, apierrors.NewBadRequest(fmt.Sprintf("reading the request: %v", err))
	}
	c.DryRun = query.Has("dryRun")
	if c.Verb == "delete" || c.Subresource == "eviction" {
		options, err := c.deleteOptions()
		if err != nil {
			return c, err
		}
		c.DryRun = c.DryRun || len(options.DryRun) > 0
	}
	return c, nil
}

// splitPath separates a path's API group and version from what follows them.
func splitPath(path string) (schema.GroupVersion, []string) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case len(parts) >= 2 && parts[0] == "api":
		return schema.GroupVersion{Version: parts[1]}, parts[2:]
	case len(parts) >= 3 && parts[0] == "apis":
		return schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3:]
	}
	return schema.GroupVersion{}, nil
}
