package model

import "time"

// instanceNICs is a direct read of the NICs of a Uniform scale set.
type instanceNICs struct {
	byVM map[ID]*NIC // the first of each, by Key
	read time.Time
}

// SetInstanceNICs implements CloudSink.
func (s *Store) SetInstanceNICs(set ID, nics []*NIC, read time.Time) {
	entry := instanceNICs{map[ID]*NIC{}, read}
	for _, nic := range nics {
		if key := nic.VM.Key(); entry.byVM[key] == nil {
			entry.byVM[key] = nic
		}
	}
	s.post(func() {
		s.cloud.instanceNICs[set.Key()] = entry
		s.cloud.touch(home(groupOf(set.Key())))
		s.cloud.touch(home(set.Key()))
	})
}

// nicOf is the first NIC of a row's VM, if it is known.
func (c *cloudState) nicOf(r *row) *NIC {
	if r.VM == nil {
		return nil
	}
	// An instance that is newer than the read may have taken the ID of another.
	if set, found := c.instanceNICs[r.vmKey.Parent()]; found && !r.VM.Created.After(set.read) {
		return set.byVM[r.vmKey]
	}
	if len(r.VM.NICs) == 0 || len(c.nics.rows) == 0 {
		return nil
	}
	return c.nics.get(r.VM.NICs[0].Key())
}
