package azure

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func TestAfterA429NothingGoesToThatBucket(t *testing.T) {
	otherVM, otherSubscription := azuretest.StubVM+"x", model.ID(strings.Replace(string(azuretest.StubVM), "s1", "s2", 1))
	for _, c := range []struct {
		name          string
		reply         http.HandlerFunc
		bucket        string
		otherVM, aNIC bool // whether each is still read
	}{
		{"ARM", azuretest.Answer(429, `{"error":{"code":"SubscriptionRequestsThrottled"}}`, "Retry-After", "30"), "arm-reads", false, false},
		{"Compute", azuretest.Answer(429, `{"error":{"code":"OperationNotAllowed"}}`, "Retry-After", "30"), "compute-get-vm", false, true},
		{"one VM", azuretest.Answer(429, `{"error":{"code":"OperationNotAllowed"}}`, "Retry-After", "30",
			"x-ms-ratelimit-remaining-resource", "Microsoft.Compute/LowCostGetSubscriptionMaximum;900,Microsoft.Compute/LowCostGetResource;0"), "compute-get-vm", true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls, throttles := 0, ""
				client := stub(t, func(w http.ResponseWriter, r *http.Request) {
					if calls++; calls == 1 {
						c.reply(w, r)
					} else {
						azuretest.Answer(200, "{}")(w, r)
					}
				}, func(o *Options) { o.OnThrottle = func(bucket string) { throttles += bucket } })
				azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(t.Context(), azuretest.StubVM)), model.FaultThrottled)

				time.Sleep(10 * time.Second)
				fault := azuretest.WantFault(t, azuretest.ErrOf(client.ReadVM(ratelimit.Background(t.Context()), azuretest.StubVM)), model.FaultThrottled)
				azuretest.Equal(t, "countdown", fault.RetryAfter, 20*time.Second)
				azuretest.Equal(t, "requests", calls, 1)
				azuretest.Equal(t, "another VM is read", azuretest.ErrOf(client.ReadVM(t.Context(), otherVM)) == nil, c.otherVM)
				azuretest.Equal(t, "a NIC is read", azuretest.ErrOf(client.ReadNIC(t.Context(), azuretest.StubNIC)) == nil, c.aNIC)
				azuretest.Must(client.ReadVM(t.Context(), otherSubscription))(t)
				azuretest.Must(client.DeleteVM(t.Context(), gatetest.VM(t, azuretest.StubVM)))(t)

				time.Sleep(fault.RetryAfter)
				azuretest.Must(client.ReadVM(t.Context(), azuretest.StubVM))(t)
				azuretest.Equal(t, "throttles reported", throttles, c.bucket)
			})
		})
	}
}

func TestRequestsAlreadyInLineStopAtA429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, throttled atomic.Int32
		client := stub(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) == 200 {
				azuretest.Answer(429, "", "Retry-After", "60")(w, r)
			}
		})
		var deletes sync.WaitGroup
		for i := range 300 {
			deletes.Go(func() {
				if _, err := client.Delete(t.Context(), azuretest.StubNIC+model.ID(fmt.Sprint(i)), ""); model.ClassOf(err) == model.FaultThrottled {
					throttled.Add(1)
				}
			})
		}
		deletes.Wait()
		azuretest.Equal(t, "requests", calls.Load(), 200)
		azuretest.Equal(t, "throttled", throttled.Load(), 101)
	})
}

func TestViewsLeaveHalfOfABucketAndYieldToJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, pool := stub(t, azuretest.Answer(200, "{}")), stubPool(model.KindAKSMachines)
		var viewed atomic.Int32
		go func() {
			for azuretest.ErrOf(client.ReadPool(ratelimit.Background(t.Context()), pool)) == nil {
				viewed.Add(1)
			}
		}()
		synctest.Wait()
		began, before := time.Now(), viewed.Load()
		for range 30 {
			azuretest.Must(client.ReadPool(t.Context(), pool))(t)
		}
		azuretest.Equal(t, "a job's wait for half the bucket", time.Since(began), 0)
		for range 30 {
			azuretest.Must(client.ReadPool(t.Context(), pool))(t)
		}
		azuretest.Equal(t, "reads by the view while the job was busy", viewed.Load()-before, 0)
		time.Sleep(time.Minute)
		azuretest.Equal(t, "the view goes on", viewed.Load() > before, true)
	})
}

func TestPacingFollowsWhatARMSaysIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := stub(t, azuretest.Answer(204, "", "x-ms-ratelimit-remaining-subscription-deletes", "0"))
		began := time.Now()
		for range 11 {
			azuretest.Must(client.Delete(t.Context(), azuretest.StubNIC, ""))(t)
		}
		azuretest.Equal(t, "ten deletes at the refill rate", time.Since(began).Round(time.Second/2), time.Second)
	})
}

func TestPacingDrawsNo429AndWastesLittle(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		vm := w.newVM("absent")
		for _, c := range []struct {
			bucket string
			calls  int
			least  time.Duration
			call   func(i int) error
		}{
			{"ARM's deletes", 500, 30 * time.Second, func(i int) error {
				return azuretest.ErrOf(w.client.Delete(w.Ctx, vm.DiskID()+model.ID(fmt.Sprint(i)), ""))
			}},
			{"Network's writes", 1100, 5 * time.Minute, func(i int) error {
				return azuretest.ErrOf(w.client.Delete(w.Ctx, vm.NICID()+model.ID(fmt.Sprint(i)), ""))
			}},
			{"one VM's reads", 96, 5 * time.Minute, func(int) error { return azuretest.ErrOf(w.client.ReadVM(w.Ctx, model.ID(w.VMs("edge")[0].ID))) }},
			{"AKS's other calls", 160, 100 * time.Second, func(int) error { return azuretest.ErrOf(w.client.UpgradeProfile(w.Ctx, w.ref("sets"))) }},
		} {
			time.Sleep(time.Hour)
			began := time.Now()
			var calls sync.WaitGroup
			for i := range c.calls {
				calls.Go(func() {
					if err := c.call(i); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			if took := time.Since(began); took < c.least || took > c.least*105/100 {
				t.Errorf("%s: %d calls took %s, and the limits allow %s", c.bucket, c.calls, took, c.least)
			}
		}
		azuretest.Equal(t, "429s", w.throttles(), 0)
	})
}

func TestAPacedRequestSaysWhyItWaitsAndUntilWhen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := stub(t, azuretest.Answer(204, "", "x-ms-ratelimit-remaining-subscription-deletes", "0"))
		var reasons []string
		ctx := model.WithWaitNotice(t.Context(), func(reason string, until time.Time) func() {
			return func() {
				reasons = append(reasons, reason)
				azuretest.Equal(t, "the end of the wait against its countdown", time.Until(until), 0)
			}
		})
		azuretest.Must(client.Delete(ctx, azuretest.StubNIC, ""))(t)
		azuretest.Equal(t, "waits with a full bucket", len(reasons), 0)
		azuretest.Must(client.Delete(ctx, azuretest.StubNIC, ""))(t)
		azuretest.Equal(t, "the wait names the rate limit", strings.Contains(fmt.Sprint(reasons), "Azure's rate limit"), true)
	})
}
