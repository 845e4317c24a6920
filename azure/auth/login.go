// Package auth signs in to one of Azure's clouds, and keeps the token fresh.
package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

const (
	loginTimeout = 15 * time.Second
	loginRetry   = 5 * time.Second // keeps a failing az from running for every request
	renewBefore  = 4 * time.Minute // az hands out its cached token until 5 minutes are left
	expiryMargin = 30 * time.Second
)

// Login keeps the one token that every request shares.
type Login struct {
	Source azcore.TokenCredential // where tokens come from; set it before the first use
	scope  string
	remedy string
	// command signs the user in. Only the CLI's login has one.
	command string

	mu       sync.Mutex
	current  azcore.AccessToken
	failure  *model.Fault
	nextTry  time.Time
	fetching chan struct{} // closed when the fetch in flight ends
}

// NewLogin picks one credential. The SDK's default chain is never used, since
// it probes the metadata address and hides which login is in use.
func NewLogin(target Cloud, credential, tenant, clientID string) (*Login, error) {
	// The audience keeps its trailing slash, as in the SDK and the CLI.
	l := &Login{scope: target.Config.Services[cloud.ResourceManager].Audience + "/.default"}
	client := azcore.ClientOptions{Cloud: target.Config}
	var err error
	switch name := credentialName(credential); name {
	case "cli":
		l.command = loginCommand(tenant, target)
		l.remedy = "run `" + l.command + "`"
		l.Source, err = azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: tenant})
	case "environment":
		l.remedy = "check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET or AZURE_CLIENT_CERTIFICATE_PATH"
		l.Source = deferred(func() (azcore.TokenCredential, error) {
			return azidentity.NewEnvironmentCredential(&azidentity.EnvironmentCredentialOptions{ClientOptions: client})
		})
	case "workload-identity":
		l.remedy = "check AZURE_TENANT_ID, AZURE_CLIENT_ID, AZURE_FEDERATED_TOKEN_FILE and the identity's federated credential"
		l.Source = deferred(func() (azcore.TokenCredential, error) {
			return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
				ClientOptions: client, TenantID: tenant, ClientID: clientID,
			})
		})
	case "managed-identity":
		l.remedy = "check that this machine has the managed identity, or set azure.credential to cli"
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: client}
		if clientID != "" {
			managed.ID = azidentity.ClientID(clientID)
		}
		l.Source = deferred(func() (azcore.TokenCredential, error) { return azidentity.NewManagedIdentityCredential(managed) })
	default:
		return nil, fmt.Errorf("azure.credential %q is not known; use default, cli, environment, workload-identity, managed-identity or none", name)
	}
	if err != nil {
		return nil, fmt.Errorf("azure.tenant %q: %w", tenant, err)
	}
	return l, nil
}

// For is the same login, with tokens for another scope.
func (l *Login) For(scope string) *Login {
	source := deferred(func() (azcore.TokenCredential, error) { return l.Source, nil })
	return &Login{Source: source, scope: scope, remedy: l.remedy, command: l.command}
}

// credentialName resolves "default" by the environment variables that are set.
func credentialName(setting string) string {
	switch {
	case setting != "" && setting != "default":
		return setting
	case os.Getenv("AZURE_CLIENT_ID") == "":
		return "cli"
	case os.Getenv("AZURE_CLIENT_SECRET") != "" || os.Getenv("AZURE_CLIENT_CERTIFICATE_PATH") != "":
		return "environment"
	case os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "":
		return "workload-identity"
	}
	return "cli"
}

func loginCommand(tenant string, target Cloud) string {
	command := "az login"
	if tenant != "" {
		command += " --tenant " + tenant
	}
	if target.Name != PublicCloud {
		command = "az cloud set --name " + target.cliName + " && " + command
	}
	return command
}

// deferred builds its credential for each token, so that a file that is
// missing or rotated is a login fault that clears once the file is there, and not a failure to start.
type deferred func() (azcore.TokenCredential, error)

func (build deferred) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	credential, err := build()
	if err != nil {
		return azcore.AccessToken{}, err
	}
	return credential.GetToken(ctx, options)
}

// Token returns the shared token. One that is near its end is renewed in the background.
func (l *Login) Token(ctx context.Context) (string, error) {
	for waited := false; ; waited = true {
		l.mu.Lock()
		left := time.Until(l.current.ExpiresOn)
		if left < renewBefore && l.fetching == nil && !waited && !time.Now().Before(l.nextTry) {
			l.fetching = make(chan struct{})
			go l.fetch()
		}
		token, failure, fetching := l.current.Token, l.failure, l.fetching
		l.mu.Unlock()

		switch {
		case left > expiryMargin:
			return token, nil
		case fetching != nil && !waited:
		case failure != nil:
			fault := *failure
			return "", &fault
		case left > 0:
			return token, nil
		default:
			return "", &model.Fault{Class: model.FaultLogin, Message: "the Azure login has expired", Remedy: l.remedy}
		}
		select {
		case <-fetching:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// fetch has a context of its own, since many callers wait on it.
func (l *Login) fetch() {
	ctx, cancel := context.WithTimeout(context.Background(), loginTimeout)
	defer cancel()
	token, err := l.Source.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{l.scope}})

	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.current, l.failure = token, nil
	} else {
		l.failure = l.explain(errors.Join(err, ctx.Err()))
	}
	l.nextTry = time.Now().Add(loginRetry)
	close(l.fetching)
	l.fetching = nil
}

func (l *Login) explain(err error) *model.Fault {
	fault := &model.Fault{Class: model.FaultLogin, Message: "no Azure login: " + armerror.Brief(err.Error()), Remedy: l.remedy}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		fault.Message = "the Azure login did not answer in " + model.Short(loginTimeout)
	case strings.Contains(err.Error(), "not found on path"):
		fault.Message = "the Azure CLI is not installed"
		fault.Remedy = "install it and " + l.remedy + ", or pass --no-azure"
	}
	return fault
}

var claimsChallenge = regexp.MustCompile(`\bclaims="([A-Za-z0-9+/=]+)"`)

// Reject forgets a token that Azure refused, so that a new login is picked up, and says how to get one.
func (l *Login) Reject(token string, reply http.Header) (remedy string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current.Token == token {
		l.current = azcore.AccessToken{}
	}
	// Azure asks for more claims when a login without MFA writes. A plain login would give the same token again.
	if claims := claimsChallenge.FindStringSubmatch(reply.Get("WWW-Authenticate")); claims != nil && l.command != "" {
		return "run `" + l.command + " --claims-challenge " + claims[1] + "`"
	}
	return l.remedy
}

// Principal reads a name from a token. The claims are only shown, so the signature is not checked.
func Principal(token string) string {
	var claims struct {
		UPN, Email, AppID, OID string
		UniqueName             string `json:"unique_name"`
		Resource               string `json:"xms_mirid"`
	}
	readClaims(token, &claims)
	name := cmp.Or(claims.UPN, claims.Email, claims.UniqueName)
	switch {
	case name != "":
	case claims.Resource != "":
		name = "managed identity " + model.ID(claims.Resource).Name()
	case claims.AppID != "":
		name = "application " + claims.AppID
	default:
		name = cmp.Or(claims.OID, "unnamed principal")
	}
	return model.Clean(name)
}

// PrincipalID is the tenant and object ID in a token. A token without them stands for itself, by its hash.
func PrincipalID(token string) string {
	var claims struct{ TID, OID string }
	if readClaims(token, &claims); claims.TID == "" || claims.OID == "" {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(token)))
	}
	return claims.TID + "/" + claims.OID
}

func readClaims(token string, claims any) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil {
			_ = json.Unmarshal(payload, claims) // tokens may be opaque
		}
	}
}
