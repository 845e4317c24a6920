package store

import (
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// instanceNICs is a direct read of the NICs of a Uniform scale set.
type instanceNICs struct {
	byVM map[model.ID]*model.NIC // the first of each, by Key
	read time.Time
}

// SetInstanceNICs implements CloudSink.
func (s *Store) SetInstanceNICs(set model.ID, nics []*model.NIC, read time.Time) {
	entry := instanceNICs{map[model.ID]*model.NIC{}, read}
	for _, nic := range nics {
		if key := nic.VM.Key(); entry.byVM[key] == nil {
			entry.byVM[key] = nic
		}
	}
	s.post(func() {
		s.cloud.instanceNICs[set.Key()] = entry
		s.cloud.touch(scopeKey(model.GroupOf(set.Key())))
		s.cloud.touch(scopeKey(set.Key()))
	})
}

// nicOf is the first NIC of a row's VM, if it is known.
func (c *cloudState) nicOf(r *join.Row) *model.NIC {
	if r.VM == nil {
		return nil
	}
	// An instance that is newer than the read may have taken the ID of another.
	if set, found := c.instanceNICs[r.VMKey.Parent()]; found && !r.VM.Created.After(set.read) {
		return set.byVM[r.VMKey]
	}
	if len(r.VM.NICs) == 0 || len(c.nics.rows) == 0 {
		return nil
	}
	return c.nics.get(r.VM.NICs[0].Key())
}
