package auth

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model"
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
		equal(t, set, credentialName(""), want)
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
		equal(t, "principal", Principal(token), want)
	}
}

func jwt(claims string) string {
	return "h." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".s"
}

func cliLogin(t *testing.T, cloud, tenant string) *Login {
	return must(NewLogin(must(CloudNamed(cloud))(t), "cli", tenant, ""))(t)
}

func must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func errOf[T any](_ T, err error) error { return err }

func wantFault(t testing.TB, err error, class model.FaultClass) model.Fault {
	t.Helper()
	if model.ClassOf(err) != class {
		t.Fatalf("got %q (%v), want a %s fault", model.ClassOf(err), err, class)
	}
	return *model.FaultOf(err)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
