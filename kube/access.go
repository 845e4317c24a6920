package kube

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

const parallelReviews = 16

// Identity names the user that the API server sees. A server that will not say gives the context's name.
func (c *Cluster) Identity(ctx context.Context) (string, error) {
	review := &authenticationv1.SelfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}}
	err := c.send(ctx, http.MethodPost, apiclient.IdentityReviewPath, review, review)
	if isNotFound(err) || model.ClassOf(err) == model.FaultForbidden {
		return "the user of context " + c.context, nil
	}
	return review.Status.UserInfo.Username, err
}

// Lacks returns those of the permissions that the user does not have. A permission on Leases or ConfigMaps
// with no namespace is asked for where the records are kept: all must read the primary namespace, and may write in either.
func (c *Cluster) Lacks(ctx context.Context, permissions ...model.Permission) ([]model.Permission, error) {
	onRecords := func(p model.Permission) bool {
		return p.Namespace == "" && (p.Resource == "leases" || p.Resource == "configmaps")
	}
	in := func(namespace string, permissions []model.Permission) []model.Permission {
		return model.Map(permissions, func(p model.Permission) model.Permission {
			if onRecords(p) {
				p.Namespace = namespace
			}
			return p
		})
	}
	lacking, err := c.review(ctx, in(c.places.primary, permissions))
	// A Lease is read by name only to be written.
	writes := slices.DeleteFunc(slices.Clone(permissions), func(p model.Permission) bool {
		return !onRecords(p) || p.Verb == "list" || p.Verb == "watch" || p.Verb == "get" && p.Resource == "configmaps"
	})
	movable := func(p model.Permission) bool { return slices.Contains(in(c.places.primary, writes), p) }
	if c.places.fallback == "" || !slices.ContainsFunc(lacking, movable) {
		return lacking, err
	}
	if there, err := c.review(ctx, in(c.places.fallback, writes)); err != nil || len(there) > 0 {
		return lacking, err
	}
	return slices.DeleteFunc(lacking, movable), nil
}

func (c *Cluster) review(ctx context.Context, permissions []model.Permission) ([]model.Permission, error) {
	allowed := make([]bool, len(permissions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReviews)
	for i, permission := range permissions {
		group.Go(func() (err error) {
			allowed[i], err = c.allows(ctx, permission)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var lacking []model.Permission
	for i, permission := range permissions {
		if !allowed[i] {
			lacking = append(lacking, permission)
		}
	}
	return lacking, nil
}

func (c *Cluster) allows(ctx context.Context, permission model.Permission) (bool, error) {
	resource, subresource, _ := strings.Cut(permission.Resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: permission.Verb, Group: permission.Group, Resource: resource, Subresource: subresource, Namespace: permission.Namespace,
		}},
	}
	err := c.send(ctx, http.MethodPost, apiclient.AccessReviewPath, review, review)
	return review.Status.Allowed, err
}
