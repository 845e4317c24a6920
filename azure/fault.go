package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// problem is an error as Azure spells it.
type problem struct {
	Code       string
	Message    string
	Target     string
	Details    []problem
	InnerError *problem
}

var markup = regexp.MustCompile(`(?is)<(style|script)\b.*?</(style|script)>|<[^>]*>`)

// parseProblem reads ARM's wrapped errors, AKS's flat ones, and the pages of gateways.
func parseProblem(body []byte) problem {
	var reply struct {
		problem
		Error *problem
	}
	_ = json.Unmarshal(body, &reply) // a field of an odd type still leaves the others
	switch {
	case reply.Error != nil && (reply.Error.Code != "" || reply.Error.Message != ""):
		return *reply.Error
	case reply.Code != "" || reply.Message != "":
		return reply.problem
	}
	return problem{Message: html.UnescapeString(markup.ReplaceAllString(string(body[:min(len(body), 16<<10)]), " "))}
}

// causes lists the problem and those within it, outermost first.
func (p problem) causes() []problem {
	all := []problem{p}
	if p.InnerError != nil {
		all = append(all, p.InnerError.causes()...)
	}
	for _, detail := range p.Details {
		all = append(all, detail.causes()...)
	}
	return all
}

// fault classes the problem by its innermost cause that has a meaning, else by
// the HTTP status, which is 0 for the failure of an operation.
func (p problem) fault(status int) *model.Fault {
	causes := p.causes()
	cause, class := p, model.FaultClass("")
	for _, inner := range causes {
		if known := classOfCode(inner); known != "" {
			cause, class = inner, known
		}
	}
	switch {
	case status == http.StatusTooManyRequests && class != model.FaultBusy:
		// Compute's throttle shares its code with quota, and its details hold only counters.
		cause, class = p, model.FaultThrottled
	case status == http.StatusNotFound && p.Code == "":
		class = model.FaultInvalid // a proxy's page, which does not prove that anything is gone
	case class == "":
		class = classOfStatus(status)
		cause = p.withReason(causes[1:])
	}
	fault := &model.Fault{Class: class, Status: status, Code: brief(cause.Code), Message: brief(cmp.Or(cause.Message, p.Message))}
	if fault.Code == "" && fault.Message == "" {
		fault.Message = cmp.Or(http.StatusText(status), "Azure gave no reason")
	}
	fault.Remedy = remedyFor(fault)
	return fault
}

// withReason adds the first detail that says something, since outer messages are often only a pointer to it.
func (p problem) withReason(details []problem) problem {
	for _, detail := range details {
		if detail.Message == "" || detail.Code == "Unspecified" || strings.Contains(p.Message, detail.Message) {
			continue
		}
		return problem{Code: cmp.Or(detail.Code, p.Code), Message: detail.Message + " " + p.Message}
	}
	return p
}

func invalid(message, remedy string) *model.Fault {
	return &model.Fault{Class: model.FaultInvalid, Message: message, Remedy: remedy}
}

var (
	secondsInMessage = regexp.MustCompile(`(?i)after '?(\d+)'? seconds`)
	emptyArgument    = regexp.MustCompile(`^parameter [\w.]+ cannot be empty$`)
	queryInText      = regexp.MustCompile(`(https?://[^\s?"]+)\?[^\s"]*`)
)

// retryAfter is how long Azure asked us to wait. A throttle always gets some time.
func retryAfter(header http.Header, fault *model.Fault) time.Duration {
	const unstated, longest = 10 * time.Second, time.Hour
	text := header.Get("Retry-After")
	if match := secondsInMessage.FindStringSubmatch(fault.Message); text == "" && match != nil {
		text = match[1]
	}
	var wait time.Duration
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(text); err == nil {
		wait = time.Until(date)
	} else if fault.Class == model.FaultThrottled {
		wait = cmp.Or(graphReset(header), unstated)
	}
	if fault.Class == model.FaultThrottled {
		wait = max(wait, time.Second)
	}
	return min(max(wait, 0), longest)
}

// brief makes outside text one safe line of bounded length. Links lose their queries, which may be signed.
func brief(text string) string {
	const limit = 900
	text = queryInText.ReplaceAllString(text, "$1")
	runes := []rune(strings.Join(strings.Fields(model.Clean(text)), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}

func notFound(message string) *model.Fault {
	return &model.Fault{Class: model.FaultNotFound, Message: message, Remedy: remedies[model.FaultNotFound]}
}

// classed makes a fault of what an SDK call returned. An error that is not one
// already came from the SDK itself: an argument that it refused, or a reply that it could not read.
func classed(err error) error {
	if fault := model.FaultOf(err); fault != nil {
		return fault
	}
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if emptyArgument.MatchString(err.Error()) {
		return invalid("the request to Azure is incomplete: "+err.Error(), "check the pool's resource group, region and name in config")
	}
	return &model.Fault{
		Class:   model.FaultTransient,
		Message: "cannot read Azure's reply: " + brief(err.Error()),
		Remedy:  "try again, and check for a proxy in the way",
	}
}
