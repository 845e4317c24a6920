package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/model"
)

const unreachableRemedy = "check the network or VPN, and that the cluster is running"

// connectionFault classes an error that came with no reply. The caller's own cancellation passes through.
func (c *Cluster) connectionFault(ctx context.Context, err error) error {
	if fault := cmp.Or(model.FaultOf(err), model.FaultOf(context.Cause(ctx))); fault != nil {
		return fault
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fault := &model.Fault{
		Class:   model.FaultUnreachable,
		Message: fmt.Sprintf("cannot reach the API server %s: %v", c.server.Host, err),
		Remedy:  unreachableRemedy,
	}
	if c.proxy != "" {
		fault.Message = fmt.Sprintf("cannot reach the API server %s through the proxy %s: %v", c.server.Host, c.proxy, err)
		fault.Remedy = "check the kubeconfig's proxy-url, or HTTPS_PROXY and NO_PROXY, and that the cluster is running"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		fault.Remedy = "write the context again with `az aks get-credentials`, or check for a proxy that intercepts TLS"
	}
	return fault
}

// unreadable classes an error in decoding a reply.
func (c *Cluster) unreadable(err error) error {
	if err == nil {
		return nil
	}
	return &model.Fault{
		Class:   model.FaultTransient,
		Message: fmt.Sprintf("cannot read the reply of %s: %v", c.server.Host, err),
		Remedy:  "check that the context names a Kubernetes API server",
	}
}

func (c *Cluster) replyFault(path string, response *http.Response) *model.Fault {
	const maxBody, maxQuote = 64 << 10, 200
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxBody)) // the status code alone will do
	var status metav1.Status
	isStatus := decode(body, &status, nil) == nil && status.Status == metav1.StatusFailure
	if !isStatus && fromGateway(path, response.StatusCode) {
		return &model.Fault{
			Class:   model.FaultUnreachable,
			Message: fmt.Sprintf("%s answered %d %s, and not as an API server does", c.server.Host, response.StatusCode, http.StatusText(response.StatusCode)),
			Remedy:  "check the context's server, and any gateway in front of it",
		}
	}
	if status.Message == "" {
		status.Message = cmp.Or(strings.TrimSpace(string(body[:min(len(body), maxQuote)])), http.StatusText(response.StatusCode))
	}
	status.Code = int32(response.StatusCode)
	fault := c.statusFault(&status)
	fault.RequestID = response.Header.Get("Audit-Id")
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		fault.RetryAfter = time.Duration(seconds) * time.Second
	}
	return fault
}

// fromGateway reports whether a reply without a Status came from something in front of the API
// server. Taken at its word, such a 404 would say that a node or a pod is gone. The API server
// itself sends one only for an API that it lacks, and it never lacks the core API.
func fromGateway(path string, code int) bool {
	return code/100 == 3 || code == http.StatusNotFound && strings.HasPrefix(path, coreAPI+"/")
}

// statusFault classes a refusal. The status code is not enough: budgets, webhooks
// and throttling all use 429, and overlapping budgets look like a server error.
func (c *Cluster) statusFault(status *metav1.Status) *model.Fault {
	fault := &model.Fault{Status: int(status.Code), Message: status.Message}
	details := cmp.Or(status.Details, &metav1.StatusDetails{})
	fault.RetryAfter = time.Duration(details.RetryAfterSeconds) * time.Second
	refusal := &apierrors.StatusError{ErrStatus: *status}
	budget, byBudget := apierrors.StatusCause(refusal, policyv1.DisruptionBudgetCause)
	says := func(text string) bool { return strings.Contains(status.Message, text) }

	switch {
	case says("admission webhook") && says("denied the request"), says("ValidatingAdmissionPolicy") && says("denied request"):
		fault.Class, fault.Remedy = model.FaultDenied, "ask the owner of that admission rule"
	case byBudget:
		fault.Class, fault.Message = model.FaultBudget, budget.Message
	case says("more than one PodDisruptionBudget"):
		fault.Class, fault.Code = model.FaultInvalid, "OverlappingBudgets"
		fault.Remedy = "change the selectors so that one budget covers the pod"
	case says("disruption budget"), says("DisruptedPods map too big"):
		fault.Class = model.FaultBudget
	case apierrors.HasStatusCause(refusal, corev1.NamespaceTerminatingCause), says("because it is being terminated"):
		fault.Class, fault.Code = model.FaultBusy, string(corev1.NamespaceTerminatingCause)
		fault.Remedy = "wait for the namespace to go"
	case apierrors.HasStatusCause(refusal, metav1.CauseTypeResourceVersionTooLarge):
		fault.Class, fault.Code = model.FaultTransient, string(metav1.CauseTypeResourceVersionTooLarge)
	default:
		fault.Class, fault.Remedy = c.classOfStatus(fault.Status)
	}
	return fault
}

func (c *Cluster) classOfStatus(code int) (class model.FaultClass, remedy string) {
	switch {
	case code == http.StatusUnauthorized:
		return model.FaultLogin, c.loginRemedy()
	case code == http.StatusForbidden:
		return model.FaultForbidden, "ask for the permission; `fleettui doctor` lists all that are missing"
	case code == http.StatusNotFound:
		return model.FaultNotFound, ""
	case code == http.StatusConflict, code == http.StatusGone:
		return model.FaultConflict, "try again"
	case code == http.StatusTooManyRequests:
		return model.FaultThrottled, "wait for the API server's load to fall"
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout:
		return model.FaultTransient, "try again, and check the cluster's health if it persists"
	}
	return model.FaultInvalid, ""
}
