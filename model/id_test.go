package model_test

import (
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

const (
	groupID    = "/subscriptions/s/resourceGroups/G"
	vmID       = groupID + "/providers/Microsoft.Compute/virtualMachines/vm"
	instanceID = groupID + "/providers/Microsoft.Compute/virtualMachineScaleSets/set/virtualMachines/10"
)

func TestIDParts(t *testing.T) {
	id := model.ID(instanceID)
	modeltest.Equal(t, "subscription", id.Subscription(), "s")
	modeltest.Equal(t, "group", id.Group(), "G")
	modeltest.Equal(t, "name", id.Name(), "10")
	modeltest.Equal(t, "type", id.Type(), model.TypeInstance)
	modeltest.Equal(t, "parent's type", id.Parent().Type(), model.TypeScaleSet)
	modeltest.Equal(t, "within its group", id.Within("/subscriptions/S/resourcegroups/g"), true)
	modeltest.Equal(t, "within a group that its own only starts with", model.ID(groupID+"2/providers/a/b/c").Within(groupID), false)
	modeltest.Equal(t, "two empty IDs are one", model.ID("").Is(""), false)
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
		modeltest.Equal(t, providerID, model.ProviderVM(providerID), vm)
	}
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{"", "/", "//", vmID, vmID[1:], instanceID, strings.ToUpper(vmID), vmID + "/..", groupID + "/providers/İ/K/\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id := model.ID(text)
		modeltest.Equal(t, "the key of a key", id.Key().Key(), id.Key())
		modeltest.Equal(t, "the type of a key", id.Key().Type(), id.Type())
		modeltest.Equal(t, "the parent is a prefix", strings.HasPrefix(text, string(id.Parent())), true)
		if vm := model.ProviderVM("azure://" + text); vm != "" {
			modeltest.Equal(t, "a providerID gives a well-formed VM", vm.Type() == model.TypeVM || vm.Type() == model.TypeInstance, true)
		}
		if parsed, err := model.ParseID(text, id.Type()); err == nil {
			modeltest.Equal(t, "a parsed ID", parsed, id)
			modeltest.Equal(t, "it has every part", id.Subscription() != "" && id.Group() != "" && id.Name() != "", true)
			modeltest.Equal(t, "it is within its parent", id.Within(id.Parent()), true)
			modeltest.Equal(t, "it is safe in a URL", strings.ContainsAny(text, "?#%\\\n") || strings.Contains(text, "/../"), false)
		}
	})
}
