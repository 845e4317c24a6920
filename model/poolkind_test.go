package model

import (
	"math/bits"
	"slices"
	"strings"
	"testing"
)

var needs = map[string]Capability{
	"create": Resizable, "scale": Resizable, "delete": Deletable, "upgrade": Replaceable, "replace": Replaceable, "repair": Replaceable, "sync": Declared,
}

func TestWhatEachKindAllows(t *testing.T) {
	for _, c := range []struct {
		kind     PoolKind
		declared bool
		allows   string
		denial   string // part of the reason for every other action
	}{
		{KindAKSScaleSet, false, "create scale delete upgrade replace repair", "AKS owns its labels"},
		{KindAKSVMs, false, "create scale delete upgrade replace repair", "AKS owns its labels"},
		{KindAKSMachines, true, "create scale delete upgrade replace repair sync", ""},
		{KindVMs, true, "create scale delete upgrade replace repair sync", ""},
		{KindScaleSet, true, "create scale delete upgrade replace repair sync", ""},
		{KindAKSMachines, false, "delete", "does not declare it"},
		{KindVMs, false, "delete", "does not declare it"},
		{KindScaleSet, false, "delete", "does not declare it"},
		{KindKarpenter, false, "delete upgrade replace repair", "Karpenter owns it"},
		{KindForeign, false, "", "its owner is Acme"},
		{"of-a-later-release", true, "", "its owner is Acme"},
		{"", false, "", "its owner is Acme"},
	} {
		pool := PoolRef{Kind: c.kind, Owner: "Acme"}
		if c.declared {
			pool.Spec = &PoolSpec{}
		}
		for action, need := range needs {
			want := slices.Contains(strings.Fields(c.allows), action)
			if pool.Allows(need) != want {
				t.Errorf("%q, declared %t: allows %s = %t", c.kind, c.declared, action, !want)
			}
			if denial := pool.Denial(need, action); !want && (!strings.Contains(denial.Reason, c.denial) || denial.Remedy == "") {
				t.Errorf("%q, declared %t: %s is denied with %+v", c.kind, c.declared, action, denial)
			}
		}
		if denial := pool.Denial(0, "reimage"); pool.Allows(0) || denial.Reason != "its owner is Acme, so fleettui does not reimage its machines" {
			t.Errorf("%q: a job that names no capability must be denied in the owner's name; got %+v", c.kind, denial)
		}
	}
}

func TestAnUnlistedKindHasNoCapability(t *testing.T) {
	if kind := PoolKind("of-a-later-release"); kind.Known() || kind.Has(^Capability(0)) {
		t.Errorf("%s is known or has a capability", kind)
	}
}

func TestAKindThatAllowsCreateGrowsInOneWay(t *testing.T) {
	for kind, row := range poolKinds {
		ways := bits.OnesCount32(uint32(row.has & (GrowsByCount | GrowsByBatch | GrowsByVM)))
		if creates := (PoolRef{Kind: kind, Spec: &PoolSpec{}}).Allows(Resizable); creates && ways != 1 || !creates && ways != 0 {
			t.Errorf("%s allows create: %t, and grows in %d ways", kind, creates, ways)
		}
		if kind.Has(Replaceable) && !kind.Has(Deletable) {
			t.Errorf("%s allows a replace, but no delete", kind)
		}
	}
}
