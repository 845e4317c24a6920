package azure

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func TestEveryErrorShapeIsClassed(t *testing.T) {
	for _, c := range []struct {
		name   string
		status int
		body   string
		class  model.FaultClass
		code   string
		says   string
	}{
		{"flat from AKS", 404, `{"code":"NotFound","message":"No such thing.","subcode":"X","details":[{"code":"Unspecified","message":"rpc"}]}`, model.FaultNotFound, "NotFound", "No such thing."},
		{"null details", 409, `{"code":"OperationNotAllowed","details":null,"message":"there's an in progress scale operation"}`, model.FaultBusy, "OperationNotAllowed", "scale"},
		{"family quota", 409, `{"error":{"code":"OperationNotAllowed","message":"exceeding approved standardDSv5Family Cores quota. Current Limit: 0"}}`, model.FaultQuota, "OperationNotAllowed", "Current Limit: 0"},
		{"spot quota", 409, `{"error":{"code":"OperationNotAllowed","message":"exceeds LowPriorityCores"}}`, model.FaultQuota, "OperationNotAllowed", "LowPriorityCores"},
		{"nested quota", 400, `{"error":{"code":"InvalidTemplateDeployment","message":"See inner errors.","details":[{"code":"QuotaExceeded","message":"Total Regional Cores quota"}]}}`, model.FaultQuota, "QuotaExceeded", "Total Regional"},
		{"twice nested", 500, `{"code":"InternalServerError","details":[{"code":"Wrap","details":[{"code":"ZonalAllocationFailed","message":"zone 2"}]}]}`, model.FaultCapacity, "ZonalAllocationFailed", "zone 2"},
		{"size not offered", 400, `{"code":"BadRequest","message":"The VM size is not supported for subscription"}`, model.FaultCapacity, "BadRequest", "size"},
		{"Compute's throttle", 429, `{"error":{"code":"OperationNotAllowed","message":"too many","details":[{"code":"TooManyRequests","message":"{}"}]}}`, model.FaultThrottled, "OperationNotAllowed", "too many"},
		{"Network is busy", 429, `{"error":{"code":"RetryableError","details":[{"code":"RetryableErrorDueToAnotherOperation","message":"updating"}]}}`, model.FaultBusy, "RetryableErrorDueToAnotherOperation", "updating"},
		{"attached disk", 409, `{"error":{"code":"OperationNotAllowed","message":"Disk d is attached to VM v."}}`, model.FaultInUse, "OperationNotAllowed", "attached"},
		{"immutable field", 400, `{"code":"OperationNotAllowed","message":"The size cannot change."}`, model.FaultInvalid, "OperationNotAllowed", "size"},
		{"reserved", 400, `{"error":{"code":"NicReservedForAnotherVm","message":"180 seconds"}}`, model.FaultReserved, "NicReservedForAnotherVm", "180"},
		{"lock", 409, `{"error":{"code":"ScopeLocked","message":"locked"}}`, model.FaultLocked, "ScopeLocked", "locked"},
		{"deny assignment", 403, `{"error":{"code":"DenyAssignmentAuthorizationFailed","message":"no"}}`, model.FaultLocked, "DenyAssignmentAuthorizationFailed", "no"},
		{"policy", 403, `{"error":{"code":"RequestDisallowedByPolicy","message":"tags"}}`, model.FaultDenied, "RequestDisallowedByPolicy", "tags"},
		{"Azure's own policy", 403, `{"error":{"code":"RequestDisallowedByAzure","message":"best available regions"}}`, model.FaultDenied, "RequestDisallowedByAzure", "regions"},
		{"no MFA", 401, `{"error":{"code":"RequestDisallowedByAzure","message":"without authenticating through MFA"}}`, model.FaultLogin, "RequestDisallowedByAzure", "MFA"},
		{"taken in another region", 409, `{"error":{"code":"InvalidResourceLocation","message":"It already exists in location 'westus'."}}`, model.FaultInvalid, "InvalidResourceLocation", "westus"},
		{"fixed property", 409, `{"error":{"code":"PropertyChangeNotAllowed","message":"Changing property 'imageReference'"}}`, model.FaultInvalid, "PropertyChangeNotAllowed", "imageReference"},
		{"unseen subscription", 404, `{"error":{"code":"SubscriptionNotFound","message":"s1"}}`, model.FaultForbidden, "SubscriptionNotFound", "s1"},
		{"reason in a detail", 400, `{"error":{"code":"BadRequest","message":"Ask support.","details":[{"code":"InvalidQuery","message":"Bad query."}]}}`, model.FaultInvalid, "InvalidQuery", "Bad query."},
		{"HTML", 502, "<html><style>p{}</style><h1>Bad &amp; broken\ngateway</h1></html>", model.FaultTransient, "", "Bad & broken gateway"},
		{"a proxy's 404", 404, "<h1>Not Found</h1>", model.FaultInvalid, "", "Not Found"},
		{"empty", 503, "", model.FaultTransient, "", "Service Unavailable"},
		{"escapes", 400, `{"error":{"code":"X","message":"a\u001b[2Jb"}}`, model.FaultInvalid, "X", "ab"},
		{"not JSON", 200, "<html>Sign in to the hotel network</html>", model.FaultTransient, "", "cannot read"},
	} {
		t.Run(c.name, func(t *testing.T) {
			calls := 0
			client := stub(t, func(w http.ResponseWriter, r *http.Request) {
				calls++
				azuretest.Answer(c.status, c.body, "x-ms-request-id", "r-1")(w, r)
			})
			fault := azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), c.class)
			azuretest.Equal(t, "code", fault.Code, c.code)
			azuretest.Equal(t, "requests", calls, 1)
			if !strings.Contains(fault.Message, c.says) || fault.Remedy == "" || c.status != 200 && fault.RequestID != "r-1" {
				t.Errorf("want %q, a remedy and the request ID: %+v", c.says, fault)
			}
		})
	}
}

func TestAnUnregisteredProviderIsNotRegistered(t *testing.T) {
	calls := 0
	client := stub(t, func(w http.ResponseWriter, r *http.Request) {
		calls++
		azuretest.Answer(409, `{"error":{"code":"MissingSubscriptionRegistration","details":[{"target":"Microsoft.Compute"}]}}`)(w, r)
	})
	fault := azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), model.FaultInvalid)
	azuretest.Equal(t, "requests", calls, 1)
	azuretest.Equal(t, "names the command", strings.Contains(fault.Remedy, "az provider register"), true)
}

func TestRetryAfterComesFromTheHeaderOrTheMessage(t *testing.T) {
	for want, handler := range map[time.Duration]http.HandlerFunc{
		7 * time.Second:   azuretest.Answer(429, "", "Retry-After", "7"),
		90 * time.Second:  azuretest.Answer(429, "", "Retry-After", "Sat, 01 Jan 2000 00:01:30 GMT"),
		200 * time.Second: azuretest.Answer(429, `{"error":{"code":"ResourceRequestsThrottled","message":"Please try again after '200' seconds."}}`),
		4 * time.Second:   azuretest.Answer(429, "", "x-ms-user-quota-resets-after", "00:00:04"),
		10 * time.Second:  azuretest.Answer(429, ""),
	} {
		synctest.Test(t, func(t *testing.T) {
			fault := azuretest.WantFault(t, azuretest.ErrOf(stub(t, handler).ReadVM(t.Context(), azuretest.StubVM)), model.FaultThrottled)
			azuretest.Equal(t, "RetryAfter", fault.RetryAfter, want)
		})
	}
}

func TestEachKindOfConflictHasItsOwnRemedy(t *testing.T) {
	for says, handler := range map[string]http.HandlerFunc{
		"changed it meanwhile": azuretest.Answer(412, `{"error":{"code":"PreconditionFailed","message":"The ETag does not match."}}`),
		"holds that name":      azuretest.Answer(409, `{"error":{"code":"ConflictingUserInput","message":"Disk d already exists."}}`),
		"present state":        azuretest.Answer(409, `{"error":{"code":"OperationNotAllowed","message":"The VM is deallocated."}}`),
	} {
		if fault := azuretest.WantFault(t, azuretest.ErrOf(stub(t, handler).ReadVM(t.Context(), azuretest.StubVM)), model.FaultConflict); !strings.Contains(fault.Remedy, says) {
			t.Errorf("the remedy for %s is %q, and lacks %q", fault.Code, fault.Remedy, says)
		}
	}
}

func TestAnArgumentThatTheSDKRefusesIsNotWorthARetry(t *testing.T) {
	client := stub(t, azuretest.Answer(200, `{}`))
	azuretest.WantFault(t, azuretest.ErrOf(client.Quotas(t.Context(), model.Region{Subscription: "s1"})), model.FaultInvalid)
	azuretest.WantFault(t, azuretest.ErrOf(client.ListGroup(t.Context(), "", model.TypePublicIP)), model.FaultInvalid)
}
