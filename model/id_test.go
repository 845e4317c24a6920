package model_test

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fleettui/fleettui/model"
)

const (
	groupID    = "/subscriptions/s/resourceGroups/G"
	vmID       = groupID + "/providers/Microsoft.Compute/virtualMachines/vm"
	instanceID = groupID + "/providers/Microsoft.Compute/virtualMachineScaleSets/set/virtualMachines/10"
)

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func TestIDParts(t *testing.T) {
	id := model.ID(instanceID)
	want(t, "subscription", id.Subscription(), "s")
	want(t, "group", id.Group(), "G")
	want(t, "name", id.Name(), "10")
	want(t, "type", id.Type(), model.TypeInstance)
	want(t, "parent's type", id.Parent().Type(), model.TypeScaleSet)
	want(t, "within its group", id.Within("/subscriptions/S/resourcegroups/g"), true)
	want(t, "within a group that its own only starts with", model.ID(groupID+"2/providers/a/b/c").Within(groupID), false)
	want(t, "two empty IDs are one", model.ID("").Is(""), false)
}

func TestParseIDRefusesAllButAWholeID(t *testing.T) {
	for text, cause := range map[string]string{
		"":                      "not an Azure resource ID",
		"vm":                    "not an Azure resource ID",
		groupID:                 "not an Azure resource ID",
		vmID + "/":              "not an Azure resource ID",
		vmID + "/../other":      "not an Azure resource ID",
		vmID + "?api-version=1": "not an Azure resource ID",
		vmID + "\x1b[2J":        "not an Azure resource ID",
		instanceID:              "is the ID of a " + model.TypeInstance,
	} {
		if _, err := model.ParseID(text, model.TypeVM); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseID(%q) = %v, want %q", text, err, cause)
		}
	}
}

func TestProviderVM(t *testing.T) {
	for providerID, vm := range map[string]model.ID{
		"azure://" + vmID:       vmID,
		"azure://" + instanceID: instanceID,
		"azure-flex://" + vmID:  vmID,
		"azure:///eastus2/vm":   "",
		"aks-nebius://vm":       "",
		"aws://" + vmID:         "",
		"":                      "",
	} {
		want(t, providerID, model.ProviderVM(providerID), vm)
	}
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{"", "/", "//", vmID, instanceID, strings.ToUpper(vmID), vmID + "/..", groupID + "/providers/İ/K/\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id := model.ID(text)
		want(t, "the key of a key", id.Key().Key(), id.Key())
		want(t, "the type of a key", id.Key().Type(), id.Type())
		want(t, "the parent is a prefix", strings.HasPrefix(text, string(id.Parent())), true)
		if id.Type() == "" {
			want(t, "the VM of a malformed ID", model.ProviderVM("azure://"+text), "")
		}
		if parsed, err := model.ParseID(text, id.Type()); err == nil {
			want(t, "a parsed ID", parsed, id)
			want(t, "it has every part", id.Subscription() != "" && id.Group() != "" && id.Name() != "", true)
			want(t, "it is within its parent", id.Within(id.Parent()), true)
			want(t, "it is safe in a URL", strings.ContainsAny(text, "?#%\\\n") || strings.Contains(text, "/../"), false)
		}
	})
}

func FuzzClean(f *testing.F) {
	for _, seed := range []string{"plain", "a\x1b[31mb", "\x1b]0;title\x07", "\u009b2J", "\u202eabc", "\xff\xfe", "a\r\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		clean := model.Clean(text)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("Clean(%q) = %q", text, clean)
		}
		want(t, "cleaning twice", model.Clean(clean), clean)
	})
}

func TestImageForms(t *testing.T) {
	const gallery = groupID + "/providers/Microsoft.Compute/galleries/g/images/node"
	for _, c := range []struct{ image, family, version, short string }{
		{"AKSUbuntu-2204gen2containerd-202410.27.0", "AKSUbuntu-2204gen2containerd", "202410.27.0", "AKSUbuntu-2204gen2containerd-202410.27.0"},
		{"AKSUbuntu-2204-202410.27.0-2024.12.01", "AKSUbuntu-2204", "202410.27.0-2024.12.01", "AKSUbuntu-2204-202410.27.0-2024.12.01"},
		{gallery + "/versions/1.2.3", gallery, "1.2.3", "node/1.2.3"},
		{gallery, gallery, "", "node"},
		{"/CommunityGalleries/g/Images/i/Versions/latest", "/CommunityGalleries/g/Images/i", "", "i/latest"},
		{"Canonical:ubuntu:server:24.04.1", "Canonical:ubuntu:server", "24.04.1", "Canonical:ubuntu:server:24.04.1"},
	} {
		image := model.Image(c.image)
		want(t, "family", string(image.Family()), c.family)
		want(t, "version", image.Version(), c.version)
		want(t, "short", image.Short(), c.short)
		want(t, "1.9.0 is before 1.10.0", image.At("1.9.0").Before(image.At("1.10.0")), true)
	}
	want(t, "families have an order", model.Image("AKSUbuntu-2204-1.0.0").Before("AKSAzureLinux-V3-2.0.0"), false)
	want(t, "1.32.7 is 1.32", model.VersionMatches("1.32.7", "1.32"), true)
	want(t, "1.32.7 is 1.3", model.VersionMatches("1.32.7", "1.3"), false)
}

func TestWording(t *testing.T) {
	for duration, text := range map[time.Duration]string{
		-time.Second: "0s", 45 * time.Second: "45s", 130 * time.Second: "2m10s", 14 * time.Minute: "14m", 90 * time.Minute: "1h30m", 41 * 24 * time.Hour: "41d",
	} {
		want(t, duration.String(), model.Short(duration), text)
	}
	want(t, "count", model.Count(1, "pod")+", "+model.Count(2, "address"), "1 pod, 2 addresses")
	want(t, "list", model.List([]string{"a", "b", "c"}, 2), "a, b and 1 more")
	want(t, "nearest", model.Nearest("Clsuters", []string{"azure", "clusters"}), "clusters")
	want(t, "nothing near", model.Nearest("xy", []string{"id", "ab"}), "")
}

func TestMarksUndoOnlyTheirOwn(t *testing.T) {
	byPerson := model.NodeEdit{Unschedulable: true, Annotations: map[string]string{model.AnnotationScaleDownDisabled: "true"}}
	byPerson.Mark("job", model.AllMarks...)
	byPerson.Unmark("job", model.AllMarks...)
	want(t, "a person's cordon survives", byPerson.Unschedulable, true)
	want(t, "only their shield is left", len(byPerson.Annotations)+len(byPerson.Taints), 1)

	ours := model.NodeEdit{Annotations: map[string]string{}}
	ours.Mark("job", model.AllMarks...)
	ours.Unmark("other", model.AllMarks...)
	want(t, "another job cannot uncordon", ours.Unschedulable, true)
	ours.Unmark("job", model.AllMarks...)
	want(t, "marks left after the job's undo", ours.Unschedulable || len(ours.Annotations)+len(ours.Taints) > 0, false)
}

func TestPlacement(t *testing.T) {
	node := &model.Node{Labels: map[string]string{"gpus": "4"}, Taints: []model.Taint{{Key: "gpu", Effect: model.NoSchedule}}}
	tolerant := []model.Toleration{{Key: "gpu", Exists: true}}
	needs := func(operator string, values ...string) []model.Selector {
		return []model.Selector{{{Key: "gpus", Operator: operator, Values: values}}}
	}
	want(t, "no toleration", (*model.Placement)(nil).Allows(node), false)
	for operator, allowed := range map[string]bool{"In": false, "NotIn": true, "Exists": true, "DoesNotExist": false, "Gt": true, "Lt": false} {
		want(t, operator, (&model.Placement{AnyOf: needs(operator, "2"), Tolerations: tolerant}).Allows(node), allowed)
	}
}
