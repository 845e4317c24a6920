package azure

import (
	"cmp"
	"encoding/json"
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
	fault.Remedy = cmp.Or(remedyByCode[strings.ToLower(fault.Code)], remedies[class])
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

var classByCode = map[string]model.FaultClass{
	"quotaexceeded":                         model.FaultQuota,
	"insufficientvcpuquota":                 model.FaultQuota,
	"errcode_insufficientvcpuquota":         model.FaultQuota,
	"publicipcountlimitreached":             model.FaultQuota,
	"skunotavailable":                       model.FaultCapacity,
	"allocationfailed":                      model.FaultCapacity,
	"zonalallocationfailed":                 model.FaultCapacity,
	"overconstrainedallocationrequest":      model.FaultCapacity,
	"overconstrainedzonalallocationrequest": model.FaultCapacity,
	"vmsizenotsupported":                    model.FaultCapacity,
	"subnetisfull":                          model.FaultSubnetFull,
	"insufficientsubnetsize":                model.FaultSubnetFull,
	"nicreservedforanothervm":               model.FaultReserved,
	"nicinuse":                              model.FaultInUse,
	"nicinusewithprivateendpoint":           model.FaultInUse,
	"publicipaddresscannotbedeleted":        model.FaultInUse,
	"scopelocked":                           model.FaultLocked,
	"denyassignmentauthorizationfailed":     model.FaultLocked,
	"authorizationfailed":                   model.FaultForbidden,
	"subscriptionnotfound":                  model.FaultForbidden, // a 404 that proves nothing gone: the login cannot see it
	"invalidauthenticationtokentenant":      model.FaultForbidden, // a 401 for one subscription: the token is still good for the others
	"readonlydisabledsubscription":          model.FaultForbidden,
	"linkedauthorizationfailed":             model.FaultForbidden,
	"requestdisallowedbypolicy":             model.FaultDenied,
	"retryableerrorduetoanotheroperation":   model.FaultBusy,
	"anotheroperationinprogress":            model.FaultBusy,
	"referencedresourcenotprovisioned":      model.FaultBusy,
	"etagmismatch":                          model.FaultBusy, // AKS's name for a clash with another operation
	"preconditionfailed":                    model.FaultConflict,
	"missingsubscriptionregistration":       model.FaultInvalid,
	"noregisteredproviderfound":             model.FaultInvalid,
	"invalidresourcetype":                   model.FaultInvalid, // a 404 for the api-version, and not for the resource
	"invalidresourcenamespace":              model.FaultInvalid,
	"responsepayloadtoolarge":               model.FaultInvalid,
	"retryableerror":                        model.FaultTransient,
	"internalservererror":                   model.FaultTransient,
	"internaloperationerror":                model.FaultTransient,
	"internalexecutionerror":                model.FaultTransient,
	"poddrainfailure":                       model.FaultBudget,
}

// classOfCode is "" for a code that says too little. Some codes need their message.
func classOfCode(p problem) model.FaultClass {
	code, message := strings.ToLower(p.Code), strings.ToLower(p.Message)
	has := func(text string) bool { return strings.Contains(message, text) }
	switch {
	case code == "operationnotallowed" && (has("quota") || has("lowprioritycores")):
		return model.FaultQuota
	case code == "operationnotallowed" && (has("in progress") || has("in-progress") || has("marked for deletion")):
		return model.FaultBusy
	case code == "operationnotallowed" && has("attached"):
		return model.FaultInUse
	case code == "operationnotallowed":
		return ""
	case code == "badrequest" && has("is not supported for subscription"):
		return model.FaultCapacity
	case has("not an active virtual machine scale set vm"):
		return model.FaultNotFound
	case has("deny assignment"):
		return model.FaultLocked
	case strings.HasSuffix(code, "alreadyexists") || has("already exists"):
		return model.FaultConflict
	}
	return classByCode[code]
}

func classOfStatus(status int) model.FaultClass {
	switch {
	case status == http.StatusUnauthorized:
		return model.FaultLogin
	case status == http.StatusForbidden:
		return model.FaultForbidden
	case status == http.StatusNotFound:
		return model.FaultNotFound
	case status == http.StatusConflict || status == http.StatusPreconditionFailed:
		return model.FaultConflict
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return model.FaultTransient
	}
	return model.FaultInvalid
}

var remedies = map[model.FaultClass]string{
	model.FaultNotFound:   "check the name, and that this login can read it",
	model.FaultConflict:   "read it again and retry",
	model.FaultThrottled:  "wait, or lessen other tools' use of this login",
	model.FaultLogin:      "run `az login`",
	model.FaultForbidden:  "ask for a role that allows it; `fleettui doctor` lists what is missing",
	model.FaultLocked:     "have its owner lift the lock or deny assignment",
	model.FaultBusy:       "wait for the other operation to end",
	model.FaultReserved:   "Azure frees it 3 minutes after the VM failed",
	model.FaultInUse:      "delete or detach what uses it first",
	model.FaultQuota:      "ask for more quota, or choose another size or region",
	model.FaultCapacity:   "choose another size, zone or region",
	model.FaultSubnetFull: "free addresses with `fleettui sweep`, or use a larger subnet",
	model.FaultBudget:     "mend the disruption budget that blocks the drain",
	model.FaultDenied:     "change the request to meet the Azure policy, or ask for an exemption",
	model.FaultInvalid:    "correct what the message names",
	model.FaultTransient:  "try again",
}

const unservedRemedy = "this cloud or region lacks the API; check the region, and look for a newer fleettui"

var remedyByCode = map[string]string{
	"missingsubscriptionregistration":  "register the provider with `az provider register --namespace NAMESPACE`",
	"invalidauthenticationtokentenant": "the subscription is in another tenant; give it a config of its own, with azure.tenant",
	"readonlydisabledsubscription":     "have its owner enable the subscription",
	"noregisteredproviderfound":        unservedRemedy,
	"invalidresourcetype":              unservedRemedy,
}

func invalid(message, remedy string) *model.Fault {
	return &model.Fault{Class: model.FaultInvalid, Message: message, Remedy: remedy}
}

var (
	secondsInMessage = regexp.MustCompile(`(?i)after '?(\d+)'? seconds`)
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
