package nodepool

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/statefile"
)

const setAsideFile statefile.JSON[[]model.SetAside] = "set-aside.json"

// SetAside lists the offerings that failed lately, for any job on this machine,
// and shows them in the fleet.
func SetAside(env *ops.Env) ([]model.SetAside, error) {
	list, err := setAsideFile.Load(env.StateDir)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, lapsed)
	env.Fleet.SetAside(list)
	return list, nil
}

// PutAside keeps offerings from every job until their time is up.
func PutAside(env *ops.Env, offerings ...model.SetAside) error {
	list, err := setAsideFile.Update(env.StateDir, func(list *[]model.SetAside) {
		for _, added := range offerings {
			*list = append(slices.DeleteFunc(*list, func(old model.SetAside) bool {
				return lapsed(old) || old.Offering == added.Offering && old.Subscription == added.Subscription
			}), added)
		}
	})
	if err == nil {
		env.Fleet.SetAside(list)
	}
	return err
}

func lapsed(aside model.SetAside) bool { return !time.Now().Before(aside.Until) }
