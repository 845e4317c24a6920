// Package armerror turns the errors of Azure Resource Manager, and of its SDK,
// into a model.Fault with a class and a remedy.
package armerror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"html"
	"net/http"
	"regexp"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Body is the error in a reply from Azure.
type Body struct {
	Code       string
	Message    string
	Target     string
	Details    []Body
	InnerError *Body
}

var markup = regexp.MustCompile(`(?is)<(style|script)\b.*?</(style|script)>|<[^>]*>`)

// Parse reads ARM's wrapped errors, AKS's flat ones, and the pages of gateways.
func Parse(body []byte) Body {
	var reply struct {
		Body
		Error *Body
	}
	_ = json.Unmarshal(body, &reply) // a field of an odd type still leaves the others
	switch {
	case reply.Error != nil && (reply.Error.Code != "" || reply.Error.Message != ""):
		return *reply.Error
	case reply.Code != "" || reply.Message != "":
		return reply.Body
	}
	return Body{Message: html.UnescapeString(markup.ReplaceAllString(string(body[:min(len(body), 16<<10)]), " "))}
}

// causes lists the error and those within it, outermost first.
func (b Body) causes() []Body {
	all := []Body{b}
	if b.InnerError != nil {
		all = append(all, b.InnerError.causes()...)
	}
	for _, detail := range b.Details {
		all = append(all, detail.causes()...)
	}
	return all
}

// Fault classifies the error by its innermost cause that has a meaning, else by
// the HTTP status, which is 0 for the failure of an operation.
func (b Body) Fault(status int) *model.Fault {
	causes := b.causes()
	cause, class := b, model.FaultClass("")
	for _, inner := range causes {
		if known := classOfCode(inner); known != "" {
			cause, class = inner, known
		}
	}
	switch {
	case status == http.StatusTooManyRequests && class != model.FaultBusy:
		// Compute's throttle shares its code with quota, and its details hold only counters.
		cause, class = b, model.FaultThrottled
	case status == http.StatusNotFound && b.Code == "":
		class = model.FaultInvalid // a proxy's page, which does not prove that anything is gone
	case class == "":
		class = classOfStatus(status)
		cause = b.withReason(causes[1:])
	}
	fault := &model.Fault{Class: class, Status: status, Code: Brief(cause.Code), Message: Brief(cmp.Or(cause.Message, b.Message))}
	if fault.Code == "" && fault.Message == "" {
		fault.Message = cmp.Or(http.StatusText(status), "Azure gave no reason")
	}
	fault.Remedy = remedyFor(fault)
	return fault
}

// withReason adds the first detail that says something, since outer messages are often only a pointer to it.
func (b Body) withReason(details []Body) Body {
	for _, detail := range details {
		if detail.Message == "" || detail.Code == "Unspecified" || strings.Contains(b.Message, detail.Message) {
			continue
		}
		return Body{Code: cmp.Or(detail.Code, b.Code), Message: detail.Message + " " + b.Message}
	}
	return b
}

// NewFault is a fault with the usual remedy of its class.
func NewFault(class model.FaultClass, message string) *model.Fault {
	return &model.Fault{Class: class, Message: message, Remedy: remedies[class]}
}

// Stale is the fault of a write that was decided on a read which no longer holds.
func Stale(message string) *model.Fault {
	return &model.Fault{Class: model.FaultConflict, Message: message, Remedy: staleRemedy}
}

// Invalid is the fault of a request that is wrong, and that no retry will mend.
func Invalid(message, remedy string) *model.Fault {
	return &model.Fault{Class: model.FaultInvalid, Message: message, Remedy: remedy}
}

var (
	emptyArgument = regexp.MustCompile(`^parameter [\w.]+ cannot be empty$`)
	queryInText   = regexp.MustCompile(`(https?://[^\s?"]+)\?[^\s"]*`)
)

// Brief makes outside text one safe line of bounded length. Links lose their queries, which may be signed.
func Brief(text string) string {
	const limit = 900
	text = queryInText.ReplaceAllString(text, "$1")
	runes := []rune(strings.Join(strings.Fields(model.Clean(text)), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}

// NotFound is the fault of something that a successful read did not find.
func NotFound(message string) *model.Fault {
	return NewFault(model.FaultNotFound, message)
}

// Classify makes a fault of what an SDK call returned. An error that is not one
// already came from the SDK itself: an argument that it refused, or a reply that it could not read.
func Classify(err error) error {
	if fault := model.FaultOf(err); fault != nil {
		return fault
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if emptyArgument.MatchString(err.Error()) {
		return Invalid("the request to Azure is incomplete: "+err.Error(), "check the pool's resource group, region and name in config")
	}
	return &model.Fault{
		Class:   model.FaultTransient,
		Message: "cannot read Azure's reply: " + Brief(err.Error()),
		Remedy:  "try again, and check for a proxy in the way",
	}
}

// Refusal is the fault of a request that Azure answered with an error, and that error in full.
type Refusal struct {
	*model.Fault
	Body Body
}

func (r *Refusal) Unwrap() error { return r.Fault }
