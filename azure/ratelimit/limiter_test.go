package ratelimit

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleBucketsAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := New(false)
		for i := range 5000 {
			request := httptest.NewRequest(http.MethodGet, fmt.Sprint("/subscriptions/s1/resourceGroups/nodes/providers/Microsoft.Compute/virtualMachines/vm", i), nil)
			if err := limits.Wait(t.Context(), limits.Route(request)); err != nil {
				t.Fatal(err)
			}
		}
		if len(limits.buckets) >= 2500 {
			t.Errorf("%d buckets are kept", len(limits.buckets))
		}
	})
}

type memoryLedger struct {
	sync.Mutex
	spent map[string]Spent
}

func (l *memoryLedger) Update(change func(map[string]Spent)) {
	l.Lock()
	defer l.Unlock()
	change(l.spent)
}

func TestQueriesOfSeveralProcessesKeepToTheQuotaThoughSomeArriveLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const processes, each, quota = 4, 21, 15
		ledger, began, arrivals := &memoryLedger{spent: map[string]Spent{}}, time.Now(), make([]time.Duration, processes*each)
		var running sync.WaitGroup
		for process := range processes {
			running.Go(func() {
				limits := New(false)
				limits.Share(ledger)
				for query := range each {
					if err := limits.Wait(t.Context(), Route{provider: graphQueries}); err != nil {
						t.Error(err)
					}
					arrivals[process*each+query] = max(time.Since(began), 900*time.Millisecond) // the connection is open by then
				}
			})
		}
		running.Wait()
		slices.Sort(arrivals)
		for i, last := range arrivals[quota:] {
			if last-arrivals[i] < graphQueries.period {
				t.Fatalf("%d queries arrived between %v and %v", quota+1, arrivals[i], last)
			}
		}
	})
}
