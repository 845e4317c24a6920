package azure

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func TestBadOptionsNameTheSetting(t *testing.T) {
	for setting, cases := range map[string][]Options{
		"azure.cloud":      {{Cloud: "germany"}},
		"azure.credential": {{Credential: "chain"}, {Credential: "none"}, {Credential: "none", Endpoint: "https://127.0.0.1.example.test"}},
		"azure.endpoint":   {{Endpoint: "arm.example.test"}, {Endpoint: "http://arm.example.test"}, {Endpoint: "https://u:p@arm.example.test"}, {Endpoint: "https://arm.example.test/x"}},
		"azure.tenant":     {{Credential: "cli", Tenant: "a b"}},
	} {
		for _, options := range cases {
			if _, err := New(options); err == nil || !strings.Contains(err.Error(), setting) {
				t.Errorf("%+v: got %v, want an error about %s", options, err, setting)
			}
		}
	}
}

func TestLinksAreFollowedOnlyOnTheEndpoint(t *testing.T) {
	const elsewhere = "http://127.0.0.1:2/next"
	var hosts []string
	client := stub(t, func(w http.ResponseWriter, r *http.Request) {
		hosts = append(hosts, r.Host)
		if strings.HasSuffix(r.URL.Path, "/vm1") {
			azuretest.Answer(307, "", "Location", elsewhere)(w, r)
		} else {
			azuretest.Answer(200, `{"value":[],"nextLink":"`+elsewhere+`"}`)(w, r)
		}
	})
	azuretest.WantFault(t, azuretest.ErrOf(client.ListGroup(t.Context(), azuretest.StubGroup, model.TypeVM)), model.FaultInvalid)
	azuretest.WantFault(t, azuretest.ErrOf(client.ListGroup(t.Context(), azuretest.StubGroup, model.TypeNIC)), model.FaultInvalid)
	azuretest.WantFault(t, azuretest.ErrOf(client.Poll(t.Context(), byStatus+elsewhere)), model.FaultInvalid)
	azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), model.FaultInvalid)
	azuretest.Equal(t, "hosts asked", strings.Join(hosts, " "), "127.0.0.1:1 127.0.0.1:1 127.0.0.1:1")
}

func TestTheTransportItselfRefusesWritesWhenReadOnly(t *testing.T) {
	client := stub(t, func(http.ResponseWriter, *http.Request) { t.Error("a write got through") }, func(o *Options) { o.ReadOnly = true })
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete} {
		request := azuretest.Must(http.NewRequestWithContext(t.Context(), method, azuretest.StubEndpoint+string(azuretest.StubVM)+ratelimit.GraphPath, nil))(t)
		azuretest.WantFault(t, azuretest.ErrOf(client.options.Transport.Do(request)), model.FaultReadOnly) //nolint:bodyclose // there is no reply
	}
}

func TestAHungRequestEndsAsUnreachable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := stub(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		began := time.Now()
		azuretest.WantFault(t, azuretest.ErrOf(client.DeleteVM(t.Context(), gatetest.VM(t, azuretest.StubVM))), model.FaultUnreachable)
		azuretest.Equal(t, "wait", time.Since(began), time.Minute)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := client.ReadVM(ctx, azuretest.StubVM); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the caller's own deadline gave %v", err)
		}
	})
}

func TestAListThatNeverEndsFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := stub(t, azuretest.Answer(200, `{"value":[],"nextLink":"`+azuretest.StubEndpoint+`/again"}`))
		azuretest.WantFault(t, azuretest.ErrOf(client.ListGroup(t.Context(), azuretest.StubGroup, model.TypeDisk)), model.FaultTransient)
	})
}

func TestTheLogHoldsNoSecret(t *testing.T) {
	var log bytes.Buffer
	client := stub(t,
		azuretest.Answer(201, `{"status":"Succeeded","echo":"hunter2"}`, "Azure-AsyncOperation", azuretest.StubEndpoint+"/operations/7?s=hunter2", "x-ms-request-id", "r-1"),
		func(o *Options) {
			o.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		},
		withLogin)
	client.login.Source = &tokens{next: "hunter2"}
	vm := model.NewVM{Group: azuretest.StubGroup, Name: "vm1", UserData: "hunter2", Template: model.Template{Image: "a:b:c:1"}}
	receipt := azuretest.Must(client.PutVM(t.Context(), vm))(t)
	azuretest.Must(client.Poll(t.Context(), receipt.Operation))(t)
	if text := log.String(); strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVy") || !strings.Contains(text, "/operations/7") || !strings.Contains(text, "r-1") {
		t.Errorf("the log is:\n%s", text)
	}
}

func TestMalformedIDsAreNeverSent(t *testing.T) {
	client := stub(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for _, id := range []model.ID{"", azuretest.StubGroup, azuretest.StubCluster, azuretest.StubVM + "/..", azuretest.StubVM + "?x=1", azuretest.StubVM + "/"} {
		azuretest.WantFault(t, azuretest.ErrOf(client.Delete(t.Context(), id, "")), model.FaultInvalid)
		azuretest.WantFault(t, azuretest.ErrOf(client.ReadNIC(t.Context(), id)), model.FaultInvalid)
	}
}

func TestANextLinkMayBeRelativeAndHoldSpaces(t *testing.T) {
	client := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "skip=a%20b" {
			azuretest.Answer(200, `{"value":[{"subscriptionId":"s2"}]}`)(w, r)
			return
		}
		azuretest.Answer(200, `{"value":[{"subscriptionId":"s1"}],"nextLink":"/subscriptions?skip=a b"}`)(w, r)
	})
	azuretest.Equal(t, "subscriptions", len(azuretest.Must(client.Subscriptions(t.Context()))(t)), 2)
}

func TestEachCloudHasItsEndpoint(t *testing.T) {
	for name, domain := range map[string]string{"": "azure.com", "usgovernment": "usgovcloudapi.net", "China": "chinacloudapi.cn"} {
		azuretest.Equal(t, "endpoint", azuretest.Must(New(Options{Cloud: name, Credential: "cli"}))(t).endpoint, "https://management."+domain)
	}
}
