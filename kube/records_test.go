package kube

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestObjectNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("x", 300)
	seen := map[string]string{}
	for _, name := range []string{"pool-a", "pool-A", "pool_a", "pool.a", "pool-a-", "pool-é", "", long, long + "y", strings.TrimPrefix(objectName("pool-A"), "fleettui-")} {
		got := objectName(name)
		if problems := validation.IsDNS1123Subdomain(got); problems != nil {
			t.Errorf("%q: %v", got, problems)
		}
		if other, taken := seen[got]; taken {
			t.Errorf("%q and %q are both %q", name, other, got)
		}
		seen[got] = name
	}
}
