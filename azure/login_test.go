package azure

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

// tokens gives out next. It fails while that is "", and hangs while it is "hang".
type tokens struct {
	mu    sync.Mutex
	next  string
	calls int
}

func (s *tokens) set(next string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next = next
}

func (s *tokens) GetToken(ctx context.Context, _ policy.TokenRequestOptions) (azcore.AccessToken, error) {
	s.mu.Lock()
	s.calls++
	next := s.next
	s.mu.Unlock()
	switch next {
	case "":
		return azcore.AccessToken{}, errors.New("the refresh token has expired")
	case "hang":
		<-ctx.Done()
		return azcore.AccessToken{}, errors.New("killed")
	}
	return azcore.AccessToken{Token: next, ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func withLogin(o *Options) { o.Credential = "cli" }

func acceptOnly(token string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			azuretest.Answer(401, `{"error":{"code":"ExpiredAuthenticationToken"}}`)(w, r)
			return
		}
		azuretest.Answer(200, `{}`)(w, r)
	}
}

func TestOneTokenServesEveryClientUntilItNearsItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, source := stub(t, acceptOnly("good"), withLogin), &tokens{next: "good"}
		client.login.Source = source
		var calls sync.WaitGroup
		for range 10 {
			calls.Go(func() {
				if err := errors.Join(azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), azuretest.ErrOf(client.ReadCluster(t.Context(), azuretest.StubCluster))); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		azuretest.Equal(t, "logins", source.calls, 1)

		time.Sleep(57 * time.Minute)
		source.set("")
		azuretest.Must(client.ReadVM(t.Context(), azuretest.StubVM))(t) // a renewal that fails leaves the token in use
		synctest.Wait()
		azuretest.Equal(t, "logins", source.calls, 2)
		time.Sleep(3 * time.Minute)
		azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), model.FaultLogin)
	})
}

func TestALoginThatHangsOrFailsRecoversWithoutARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, source := stub(t, acceptOnly("good"), withLogin), &tokens{}
		client.login.Source = source
		for _, state := range []string{"hang", "", "revoked"} {
			source.set(state)
			began, before := time.Now(), source.calls
			for range 3 {
				fault := azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), model.FaultLogin)
				azuretest.Equal(t, "remedy", fault.Remedy, "run `az login`")
			}
			azuretest.Equal(t, "logins", source.calls-before, 1)
			azuretest.Equal(t, "answered in time", time.Since(began) <= 15*time.Second, true)
			time.Sleep(5 * time.Second)
		}
		source.set("good")
		azuretest.Must(client.ReadVM(t.Context(), azuretest.StubVM))(t)
	})
}

func TestASubscriptionOfAnotherTenantCostsTheOthersNothing(t *testing.T) {
	source := &tokens{next: "good"}
	client := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/foreign/") {
			azuretest.Answer(401, `{"error":{"code":"InvalidAuthenticationTokenTenant","message":"The access token is from the wrong issuer."}}`)(w, r)
			return
		}
		azuretest.Answer(200, `{}`)(w, r)
	}, withLogin)
	client.login.Source = source
	foreign := model.ID(strings.Replace(string(azuretest.StubNIC), "/s1/", "/foreign/", 1))
	fault := azuretest.WantFault(t, azuretest.ErrOf(client.ReadNIC(t.Context(), foreign)), model.FaultForbidden)
	azuretest.Equal(t, "the remedy names the tenant", strings.Contains(fault.Remedy, "azure.tenant"), true)
	azuretest.Must(client.ReadNIC(t.Context(), azuretest.StubNIC))(t)
	azuretest.Equal(t, "logins", source.calls, 1)
}

func TestAChallengeForMFAIsPassedToTheLoginCommand(t *testing.T) {
	for challenge, remedy := range map[string]string{
		`Bearer realm="", error="insufficient_claims", claims="eyJhIjoxfQ=="`: "run `az login --claims-challenge eyJhIjoxfQ==`",
		`Bearer error="insufficient_claims", claims="not base64; at all"`:     "run `az login`",
	} {
		client := stub(t, azuretest.Answer(401, `{"error":{"code":"RequestDisallowedByAzure","message":"MFA"}}`, "WWW-Authenticate", challenge), withLogin)
		client.login.Source = &tokens{next: "one factor"}
		azuretest.Equal(t, "remedy", azuretest.WantFault(t, azuretest.ErrOf(client.DeleteVM(t.Context(), gatetest.VM(t, azuretest.StubVM))), model.FaultLogin).Remedy, remedy)
	}
}
