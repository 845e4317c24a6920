package apiclient

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/model"
)

type dryRunKey struct{}

// DryRun returns a context whose writes pass authorization and admission, and are not stored.
// Read-only mode refuses them like any other write.
func DryRun(ctx context.Context) context.Context { return context.WithValue(ctx, dryRunKey{}, true) }

// withDryRun marks a write as its context asks. The server ignores the query of a delete that has a body, so both say it.
func withDryRun(ctx context.Context, r Request) (Request, error) {
	if ctx.Value(dryRunKey{}) == nil || !isWrite(r.Method, r.Path) {
		return r, nil
	}
	all := []string{metav1.DryRunAll}
	r.Query = url.Values{"dryRun": all}
	switch body := r.Body.(type) {
	case *metav1.DeleteOptions:
		body = body.DeepCopy()
		body.DryRun, r.Body = all, body
	case *policyv1.Eviction:
		if body = body.DeepCopy(); body.DeleteOptions != nil {
			body.DeleteOptions.DryRun, r.Body = all, body
		}
	default:
		if r.Method == http.MethodDelete && body != nil {
			return r, &model.Fault{Class: model.FaultInvalid, Message: fmt.Sprintf("a delete with a %T cannot be a dry run", body)}
		}
	}
	return r, nil
}
