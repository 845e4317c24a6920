//go:build unix

package auth

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func TestTheAzureCLIIsFoundOnceItIsInstalled(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	token := jwt(`{"upn":"ops@example.com"}`)
	login := cliLogin(t, "", "tenant-1")
	install := func(script string) {
		if err := os.WriteFile(filepath.Join(dir, "az"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		login.nextTry = time.Time{}
	}

	fault := azuretest.WantFault(t, azuretest.ErrOf(login.Token(t.Context())), model.FaultLogin)
	azuretest.Equal(t, "message", fault.Message, "the Azure CLI is not installed")

	install(`echo "ERROR: Please run 'az login' to setup account." >&2; exit 1`)
	fault = azuretest.WantFault(t, azuretest.ErrOf(login.Token(t.Context())), model.FaultLogin)
	azuretest.Equal(t, "remedy", fault.Remedy, "run `az login --tenant tenant-1`")

	install(`echo "$@" >> ` + dir + `/calls; echo '{"accessToken":"` + token + `","expires_on":4102444800}'`)
	azuretest.Equal(t, "identity", Principal(azuretest.Must(login.Token(t.Context()))(t)), "ops@example.com")
	azuretest.Equal(t, "the next token", azuretest.Must(login.Token(t.Context()))(t), token)
	calls := string(azuretest.Must(os.ReadFile(filepath.Join(dir, "calls")))(t))
	if strings.Count(calls, "\n") != 1 || !strings.Contains(calls, "--tenant tenant-1") {
		t.Errorf("az was run as:\n%s", calls)
	}
}
