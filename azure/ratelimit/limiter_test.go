package ratelimit

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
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
