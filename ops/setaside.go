package ops

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

const setAsideFile StateFile[[]model.SetAside] = "set-aside.json"

// SetAside lists the offerings that failed lately, for any job on this machine,
// and shows them in the fleet.
func (e *Env) SetAside() ([]model.SetAside, error) {
	list, err := setAsideFile.Load(e)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, lapsed)
	e.Fleet.SetAside(list)
	return list, nil
}

// PutAside keeps offerings from every job until their time is up.
func (e *Env) PutAside(offerings ...model.SetAside) error {
	list, err := setAsideFile.Update(e, func(list *[]model.SetAside) {
		for _, added := range offerings {
			*list = append(slices.DeleteFunc(*list, func(old model.SetAside) bool {
				return lapsed(old) || old.Offering == added.Offering && old.Subscription == added.Subscription
			}), added)
		}
	})
	if err == nil {
		e.Fleet.SetAside(list)
	}
	return err
}

func lapsed(aside model.SetAside) bool { return !time.Now().Before(aside.Until) }
