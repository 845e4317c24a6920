package nodepool

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Baseline is what a plan saw of a pool. A plan holds only for that state, so a job
// compares a direct read with it each time it takes the pool's Lease. Journals hold it.
type Baseline struct {
	Members []Member `json:"members,omitempty"`
	// Unnamed counts further members, for a baseline derived from a journal that has only their number.
	Unnamed int `json:"unnamed,omitempty"`

	// Model is the image of a scale set's model. Older journals lack it.
	Model model.Image `json:"model,omitempty"`

	// These are from the pool's goal record.
	Writer  string                       `json:"writer,omitempty"` // the last job to write it
	Count   *model.Override[int]         `json:"count,omitempty"`
	Image   *model.Override[model.Image] `json:"image,omitempty"`
	Version *model.Override[string]      `json:"version,omitempty"`
}

// Member is a machine that Azure holds and is not deleting.
type Member struct {
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"` // the VM's, which tells it from a later machine of the same name
}

// NewBaseline freezes a read of a pool. The record may be nil.
func NewBaseline(seen *Observation, record *model.GoalRecord) *Baseline {
	baseline := &Baseline{Members: seen.Members()}
	if set := seen.State.ScaleSet; set != nil && seen.State.Agent == nil {
		baseline.Model = set.Image
	}
	if record != nil {
		baseline.Writer = record.Job
		baseline.Count, baseline.Image, baseline.Version = record.Count, record.Image, record.Version
	}
	return baseline
}

// Members lists the machines that Azure holds and is not deleting. An AKS machine that has outlived its VM is none.
func (o *Observation) Members() []Member {
	var members []Member
	for _, machine := range o.Machines {
		if machine.InAzure() && machine.Phase != model.PhaseDeleting && (machine.AKS == nil || !machine.AKS.VMGone) {
			members = append(members, Member{Name: machine.Name, UID: machine.Ref().UID})
		}
	}
	return members
}

// memberSet finds a machine by its UID, or by its name where either side has no UID.
type memberSet struct {
	uids  map[string]bool
	names map[string]string
}

func newMemberSet(members []Member) memberSet {
	set := memberSet{uids: map[string]bool{}, names: map[string]string{}}
	for _, member := range members {
		set.uids[member.UID], set.names[strings.ToLower(member.Name)] = member.UID != "", member.UID
	}
	return set
}

func (s memberSet) has(member Member) bool {
	uid, named := s.names[strings.ToLower(member.Name)]
	return s.uids[member.UID] || named && (uid == "" || member.UID == "")
}

// Change is what others have done to a pool's members since a plan.
type Change struct {
	Added, Removed []string // by name; empty if the baseline does not name its members
	Net            int      // how many more machines the pool has for it
}

// Compare says what others have changed. own lists the machines that the job makes or removes itself.
func (b *Baseline) Compare(seen *Observation, own []model.MachineRef) Change {
	ownMembers := make([]Member, len(own))
	for i, ref := range own {
		ownMembers[i] = Member{Name: ref.Name, UID: ref.UID}
	}
	ours := newMemberSet(ownMembers)
	missing := func(members, from []Member) (names []string) {
		set := newMemberSet(from)
		for _, member := range members {
			if !set.has(member) && !ours.has(member) {
				names = append(names, member.Name)
			}
		}
		return names
	}
	now := seen.Members()
	change := Change{Added: missing(now, b.Members), Removed: missing(b.Members, now)}
	if change.Net = len(change.Added) - len(change.Removed) - b.Unnamed; b.Unnamed > 0 {
		change.Added = nil
	}
	return change
}

func (c Change) String() string {
	var parts []string
	if len(c.Added) > 0 {
		parts = append(parts, "added "+model.List(c.Added, 5))
	}
	if len(c.Removed) > 0 {
		parts = append(parts, "removed "+model.List(c.Removed, 5))
	}
	return "someone else " + cmp.Or(strings.Join(parts, " and "), "resized it")
}

// Recounted says how another job has changed the declared count to something other than want, or "".
func (b *Baseline) Recounted(record *model.GoalRecord, want int) string {
	if now := record.Count; now != nil && now.Value != want && (b.Count == nil || *b.Count != *now) {
		return fmt.Sprintf("another job set its count to %d", now.Value)
	}
	return ""
}

// Remodelled says how someone has changed the image of a scale set's model to something other than want, or "".
func (b *Baseline) Remodelled(seen *Observation, want model.Image) string {
	if set := seen.State.ScaleSet; set != nil && b.Model != "" && !set.Image.Is(b.Model) && !set.Image.Is(want) {
		return "someone else set its scale set's image to " + set.Image.Short()
	}
	return ""
}

// Redirected says how another job has changed the image or version to something other than want, or "".
func (b *Baseline) Redirected(pool model.PoolRef, record *model.GoalRecord, want model.Goal) string {
	if pool.Spec == nil {
		return ""
	}
	config := pool.Spec.Template
	if image := record.Image.Over(config.Image); image != b.Image.Over(config.Image) && !image.Is(want.Image) {
		return "another job set its image to " + image.Short()
	}
	if version := record.Version.Over(config.Version); version != b.Version.Over(config.Version) && version != want.Version {
		return "another job set its Kubernetes version to " + cmp.Or(version, "the control plane's")
	}
	return ""
}
