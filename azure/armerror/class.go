package armerror

import (
	"net/http"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// classByCode is keyed by lower-cased code, as is remedyByCode.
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
	"propertychangenotallowed":              model.FaultInvalid, // a 409 that no fresh read mends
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
func classOfCode(body Body) model.FaultClass {
	code, message := strings.ToLower(body.Code), strings.ToLower(body.Message)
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
	case code == "requestdisallowedbyazure" && !has("mfa"):
		return model.FaultDenied // Azure's own policy, such as on a subscription's regions
	case code == "invalidresourcelocation":
		return model.FaultInvalid // the name is taken in another region, so the resource is not the one asked for
	case has("not an active virtual machine scale set vm"):
		return model.FaultNotFound
	case has("deny assignment"):
		return model.FaultLocked
	case nameTaken(body.Code, body.Message):
		return model.FaultConflict
	}
	return classByCode[code]
}

func nameTaken(code, message string) bool {
	return strings.HasSuffix(strings.ToLower(code), "alreadyexists") || strings.Contains(strings.ToLower(message), "already exists")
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
	model.FaultConflict:   "Azure does not allow this in the resource's present state; mend what the message names, then try again",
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

const (
	unservedRemedy = "this cloud or region lacks the API; check the region, and look for a newer fleettui"
	staleRemedy    = "something else changed it meanwhile; see what in `az monitor activity-log list`, then try again"
	takenRemedy    = "delete what holds that name, if nothing needs it, then try again"
	stoppedRemedy  = "an abort or a later operation stopped it; see whose in `az monitor activity-log list`"
)

func remedyFor(fault *model.Fault) string {
	switch remedy := remedyByCode[strings.ToLower(fault.Code)]; {
	case remedy != "":
		return remedy
	case fault.Class == model.FaultConflict && nameTaken(fault.Code, fault.Message):
		return takenRemedy
	case fault.Class == model.FaultConflict && fault.Status == http.StatusPreconditionFailed:
		return staleRemedy
	}
	return remedies[fault.Class]
}

var remedyByCode = map[string]string{
	"missingsubscriptionregistration":  "register the provider with `az provider register --namespace NAMESPACE`",
	"invalidauthenticationtokentenant": "the subscription is in another tenant; give it a config of its own, with azure.tenant",
	"readonlydisabledsubscription":     "have its owner enable the subscription",
	"linkedauthorizationfailed":        "ask for the action that the message names, on the resource that it names as linked",
	"invalidresourcelocation":          takenRemedy,
	"canceled":                         stoppedRemedy,
	"operationpreempted":               stoppedRemedy,
	"noregisteredproviderfound":        unservedRemedy,
	"invalidresourcetype":              unservedRemedy,
}
