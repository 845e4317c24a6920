package kubeapi

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// userName is who the clients of Config are.
const userName = "operator"

// review tells a client who it is, or whether it may do something.
func (s *Server) review(c *call) (runtime.Object, error) {
	obj, err := c.object()
	switch review := obj.(type) {
	case *authenticationv1.SelfSubjectReview:
		review.Status.UserInfo = authenticationv1.UserInfo{Username: userName, Groups: []string{"system:authenticated"}}
		if c.admin {
			review.Status.UserInfo.Username = "admin"
		}
	case *authorizationv1.SelfSubjectAccessReview:
		asked := review.Spec.ResourceAttributes
		review.Status.Allowed = c.admin || asked == nil || !s.faults.denies(asked.Verb, asked.Resource, asked.Subresource, asked.Namespace)
	}
	return obj, err
}
