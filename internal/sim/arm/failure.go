package arm

import (
	"fmt"
	"net/http"
	"time"
)

// failure is an Azure error. Its exported fields are its wire form.
type failure struct {
	Code    string     `json:"code"`
	Message string     `json:"message"`
	Target  string     `json:"target,omitempty"`
	Subcode string     `json:"subcode,omitempty"`
	Details []*failure `json:"details,omitempty"`

	status     int
	retryAfter time.Duration
	gateway    bool // ARM itself answered, so the provider's own error format does not apply.
}

func fail(status int, code, format string, args ...any) *failure {
	return &failure{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(code, format string, args ...any) *failure {
	return fail(http.StatusBadRequest, code, format, args...)
}

func invalidParameter(format string, args ...any) *failure {
	return badRequest("InvalidParameter", format, args...)
}

func notAllowed(format string, args ...any) *failure {
	return fail(http.StatusConflict, "OperationNotAllowed", format, args...)
}

func (f *failure) atGateway() *failure {
	f.gateway = true
	return f
}

func (f *failure) because(details ...*failure) *failure {
	f.Details = details
	return f
}

func notFound(a address) *failure {
	if a.is(typeAgentPool) || a.is(typeMachine) || a.is(typeMaintenance) {
		f := fail(http.StatusNotFound, "NotFound", "The entity was not found.")
		f.Subcode = "Get_NotFound_HCPServerError"
		return f.because(&failure{Code: "Unspecified", Message: "rpc error: code = NotFound desc = " + a.name + " not found"})
	}
	return fail(http.StatusNotFound, "ResourceNotFound", "The Resource '%s/%s' under resource group '%s' was not found.",
		a.resourceType, a.name, a.group).atGateway()
}

func preempted() *failure {
	return fail(http.StatusConflict, "OperationPreempted", "The operation has been preempted by a more recent operation.")
}
