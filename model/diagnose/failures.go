package diagnose

import (
	"cmp"

	"github.com/fleettui/fleettui/model"
)

// byCause splits machines of one phase by Azure's fault, so that those which lack quota are not counted
// under a zone's lack of stock. Each key is "", or a suffix for a problem's key.
func byCause(machines []*model.Machine) map[string][]*model.Machine {
	groups := map[string][]*model.Machine{}
	for _, m := range machines {
		cause := ""
		if fault := cmp.Or(cmp.Or(m.AKS, &model.AKSMachine{}).Fault, cmp.Or(m.VM, &model.VM{}).Fault); fault != nil && m.Phase == model.PhaseFailed {
			cause = "/" + string(fault.Class) + "/" + fault.Code
		}
		groups[cause] = append(groups[cause], m)
	}
	return groups
}
