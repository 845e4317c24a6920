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

	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func TestAfterA429NothingGoesToThatBucket(t *testing.T) {
	otherVM, otherSubscription := stubVM+"x", model.ID(strings.Replace(string(stubVM), "s1", "s2", 1))
	for _, c := range []struct {
		name          string
		reply         http.HandlerFunc
		bucket        string
		otherVM, aNIC bool // whether each is still read
	}{
		{"ARM", answer(429, `{"error":{"code":"SubscriptionRequestsThrottled"}}`, "Retry-After", "30"), "arm-reads", false, false},
		{"Compute", answer(429, `{"error":{"code":"OperationNotAllowed"}}`, "Retry-After", "30"), "compute-get-vm", false, true},
		{"one VM", answer(429, `{"error":{"code":"OperationNotAllowed"}}`, "Retry-After", "30",
			"x-ms-ratelimit-remaining-resource", "Microsoft.Compute/LowCostGetSubscriptionMaximum;900,Microsoft.Compute/LowCostGetResource;0"), "compute-get-vm", true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls, throttles := 0, ""
				client := stub(t, func(w http.ResponseWriter, r *http.Request) {
					if calls++; calls == 1 {
						c.reply(w, r)
					} else {
						answer(200, "{}")(w, r)
					}
				}, func(o *Options) { o.OnThrottle = func(bucket string) { throttles += bucket } })
				wantFault(t, errOf(client.ReadVM(t.Context(), stubVM)), model.FaultThrottled)

				time.Sleep(10 * time.Second)
				fault := wantFault(t, errOf(client.ReadVM(ratelimit.Background(t.Context()), stubVM)), model.FaultThrottled)
				equal(t, "countdown", fault.RetryAfter, 20*time.Second)
				equal(t, "requests", calls, 1)
				equal(t, "another VM is read", errOf(client.ReadVM(t.Context(), otherVM)) == nil, c.otherVM)
				equal(t, "a NIC is read", errOf(client.ReadNIC(t.Context(), stubNIC)) == nil, c.aNIC)
				must(client.ReadVM(t.Context(), otherSubscription))(t)
				must(client.DeleteVM(t.Context(), gatetest.VM(t, stubVM)))(t)

				time.Sleep(fault.RetryAfter)
				must(client.ReadVM(t.Context(), stubVM))(t)
				equal(t, "throttles reported", throttles, c.bucket)
			})
		})
	}
}

func TestRequestsAlreadyInLineStopAtA429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, throttled atomic.Int32
		client := stub(t, func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) == 200 {
				answer(429, "", "Retry-After", "60")(w, r)
			}
		})
		var deletes sync.WaitGroup
		for i := range 300 {
			deletes.Go(func() {
				if _, err := client.Delete(t.Context(), stubNIC+model.ID(fmt.Sprint(i)), ""); model.ClassOf(err) == model.FaultThrottled {
					throttled.Add(1)
				}
			})
		}
		deletes.Wait()
		equal(t, "requests", calls.Load(), 200)
		equal(t, "throttled", throttled.Load(), 101)
	})
}

func TestViewsLeaveHalfOfABucketAndYieldToJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, pool := stub(t, answer(200, "{}")), stubPool(model.KindAKSMachines)
		var viewed atomic.Int32
		go func() {
			for errOf(client.ReadPool(ratelimit.Background(t.Context()), pool)) == nil {
				viewed.Add(1)
			}
		}()
		synctest.Wait()
		began, before := time.Now(), viewed.Load()
		for range 30 {
			must(client.ReadPool(t.Context(), pool))(t)
		}
		equal(t, "a job's wait for half the bucket", time.Since(began), 0)
		for range 30 {
			must(client.ReadPool(t.Context(), pool))(t)
		}
		equal(t, "reads by the view while the job was busy", viewed.Load()-before, 0)
		time.Sleep(time.Minute)
		equal(t, "the view goes on", viewed.Load() > before, true)
	})
}

func TestPacingFollowsWhatARMSaysIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := stub(t, answer(204, "", "x-ms-ratelimit-remaining-subscription-deletes", "0"))
		began := time.Now()
		for range 11 {
			must(client.Delete(t.Context(), stubNIC, ""))(t)
		}
		equal(t, "ten deletes at the refill rate", time.Since(began).Round(time.Second/2), time.Second)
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
			{"ARM's deletes", 500, 30 * time.Second, func(i int) error { return errOf(w.client.Delete(w.ctx, vm.DiskID()+model.ID(fmt.Sprint(i)), "")) }},
			{"Network's writes", 1100, 5 * time.Minute, func(i int) error { return errOf(w.client.Delete(w.ctx, vm.NICID()+model.ID(fmt.Sprint(i)), "")) }},
			{"one VM's reads", 96, 5 * time.Minute, func(int) error { return errOf(w.client.ReadVM(w.ctx, model.ID(w.VMs("edge")[0].ID))) }},
			{"AKS's other calls", 160, 100 * time.Second, func(int) error { return errOf(w.client.UpgradeProfile(w.ctx, w.ref("sets"))) }},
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
		equal(t, "429s", w.throttles(), 0)
	})
}
