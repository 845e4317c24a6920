package apiclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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

// classify turns an error of client-go's into a fault.
func (c *Client) classify(ctx context.Context, call *call, err error) error {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return c.replyFault(call, refusal)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if fault := model.FaultOf(err); fault != nil && fault.Class == model.FaultLogin && fault.Remedy == "" {
		ours := *fault // other contexts share the plugin's
		ours.Remedy = c.loginRemedy()
		return &ours
	}
	return c.connectionFault(ctx, err)
}

// connectionFault classes an error that came with no reply. The caller's own cancellation passes through.
func (c *Client) connectionFault(ctx context.Context, err error) error {
	if fault := cmp.Or(model.FaultOf(err), model.FaultOf(context.Cause(ctx))); fault != nil {
		return fault
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fault := &model.Fault{
		Class:   model.FaultUnreachable,
		Message: fmt.Sprintf("cannot reach the API server %s: %v", c.Server.Host, err),
		Remedy:  unreachableRemedy,
	}
	if c.proxy != "" {
		fault.Message = fmt.Sprintf("cannot reach the API server %s through the proxy %s: %v", c.Server.Host, c.proxy, err)
		fault.Remedy = "check the kubeconfig's proxy-url, or HTTPS_PROXY and NO_PROXY, and that the cluster is running"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		fault.Remedy = "write the context again with `az aks get-credentials`, or check for a proxy that intercepts TLS"
	}
	return fault
}

// DecodeFault classes an error in decoding a reply. One in reading it passes through.
func (c *Client) DecodeFault(ctx context.Context, err error) error {
	if err == nil || model.FaultOf(err) != nil || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return err
	}
	return &model.Fault{
		Class:   model.FaultTransient,
		Message: fmt.Sprintf("cannot read the reply of %s: %v", c.Server.Host, err),
		Remedy:  "check that the context names a Kubernetes API server",
	}
}

func (c *Client) replyFault(call *call, refusal *apierrors.StatusError) *model.Fault {
	const maxQuote = 200
	if call.status == http.StatusBadGateway { // some gateways word it as a Status
		return c.gatewayFault(call)
	}
	status := refusal.ErrStatus
	if body, notStatus := apierrors.StatusCause(refusal, metav1.CauseTypeUnexpectedServerResponse); notStatus {
		if fromGateway(call.Path, call.status) {
			return &model.Fault{
				Class:   model.FaultUnreachable,
				Message: fmt.Sprintf("%s answered %d %s, and not as an API server does", c.Server.Host, call.status, http.StatusText(call.status)),
				Remedy:  "check the context's server, and any gateway in front of it",
			}
		}
		if call.status == http.StatusServiceUnavailable || call.status == http.StatusGatewayTimeout {
			return c.gatewayFault(call)
		}
		status.Message = ""
		if body.Message != "unknown" { // client-go's word for a body that is not text
			status.Message = body.Message[:min(len(body.Message), maxQuote)]
		}
	}
	status.Code, status.Message = int32(call.status), cmp.Or(status.Message, http.StatusText(call.status))
	fault := c.StatusFault(&status)
	fault.RequestID = call.header.Get("Audit-Id")
	if seconds, err := strconv.Atoi(call.header.Get("Retry-After")); err == nil {
		fault.RetryAfter = time.Duration(seconds) * time.Second
	}
	return fault
}

// gatewayFault is for a gateway that cannot reach the API server. That is an outage, which a job waits out however long it lasts.
func (c *Client) gatewayFault(call *call) *model.Fault {
	return &model.Fault{
		Class:   model.FaultUnreachable,
		Message: fmt.Sprintf("the gateway %s answered %d %s, and cannot reach the API server", c.Server.Host, call.status, http.StatusText(call.status)),
		Remedy:  "check the gateway, and that the cluster is running",
	}
}

// fromGateway reports whether a reply without a Status came from something in front of the API
// server. Taken at its word, such a 404 would say that a node or a pod is gone. The API server
// itself sends one only for an API that it lacks, and it never lacks the core API.
func fromGateway(path string, code int) bool {
	return code/100 == 3 || code == http.StatusNotFound && strings.HasPrefix(path, CoreAPI+"/")
}

// StatusFault classes a refusal. The status code is not enough: budgets, webhooks
// and throttling all use 429, and overlapping budgets look like a server error.
func (c *Client) StatusFault(status *metav1.Status) *model.Fault {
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

func (c *Client) classOfStatus(code int) (class model.FaultClass, remedy string) {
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

func (c *Client) loginRemedy() string {
	if c.options.Login == nil {
		return fmt.Sprintf("renew the credential of context %s, as with `az aks get-credentials`, and start fleettui again", c.options.Context)
	}
	return fmt.Sprintf("sign in from another terminal with `kubectl --context %s get nodes`", c.options.Context)
}
