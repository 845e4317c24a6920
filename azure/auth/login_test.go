package auth

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
)

func TestTheDefaultCredentialIsNeverAManagedIdentity(t *testing.T) {
	for want, set := range map[string]string{
		"cli":               "AZURE_CLIENT_ID",
		"environment":       "AZURE_CLIENT_ID AZURE_CLIENT_SECRET",
		"workload-identity": "AZURE_CLIENT_ID AZURE_FEDERATED_TOKEN_FILE",
	} {
		for _, name := range []string{"AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"} {
			t.Setenv(name, "")
		}
		for name := range strings.FieldsSeq(set) {
			t.Setenv(name, "x")
		}
		azuretest.Equal(t, set, credentialName(""), want)
	}
}

func TestThePrincipalIsReadFromTheToken(t *testing.T) {
	for token, want := range map[string]string{
		jwt(`{"upn":"ops@example.com","appid":"cli"}`):   "ops@example.com",
		jwt(`{"appid":"1234","oid":"9"}`):                "application 1234",
		jwt(`{"appid":"1234","xms_mirid":"/a/b/robot"}`): "managed identity robot",
		jwt(`{"unique_name":"a\u001b[31mb"}`):            "ab",
		"opaque":                                         "unnamed principal",
	} {
		azuretest.Equal(t, "principal", Principal(token), want)
	}
}

func jwt(claims string) string {
	return "h." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".s"
}

func cliLogin(t *testing.T, cloud, tenant string) *Login {
	return azuretest.Must(NewLogin(azuretest.Must(CloudNamed(cloud))(t), "cli", tenant, ""))(t)
}
