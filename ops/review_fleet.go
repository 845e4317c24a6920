package ops

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

func (r *Review) checkCluster(ref *model.ClusterRef) {
	if *ref == (model.ClusterRef{}) {
		return
	}
	tied := r.ties.cluster(ref.Name)
	if tied == nil || ref.ID != "" && tied.ref.ID != "" && !ref.ID.Is(tied.ref.ID) {
		r.Refuse("cluster "+showText(ref.Name), "it is not one of the job's clusters")
		*ref = model.ClusterRef{Name: ref.Name}
		return
	}
	r.cluster, *ref = tied, tied.ref
}

func (r *Review) checkID(id model.ID) {
	if !r.ties.near(id) {
		r.Refuse(showText(string(id)), "nothing ties it to the job's clusters")
	}
}

func (r *Review) checkPool(ref *model.PoolRef) {
	if *ref == (model.PoolRef{}) {
		return
	}
	r.checkCluster(&ref.Cluster)
	r.poolNames = model.AppendNew(r.poolNames, ref.Name)
	view, subject := r.cluster.view, "pool "+showText(ref.String())
	r.pool = &model.Pool{} // one that is gone, or not yet made
	if at := slices.IndexFunc(view.Pools, func(p *model.Pool) bool { return strings.EqualFold(p.Name, ref.Name) && p.Kind == ref.Kind }); at >= 0 {
		r.pool = view.Pools[at]
		r.pools = model.AppendNew(r.pools, r.pool)
	} else if slices.ContainsFunc(view.Pools, func(p *model.Pool) bool { return strings.EqualFold(p.Name, ref.Name) }) {
		r.Refuse(subject, "it is not of the kind that the job takes it for")
	} else {
		r.plan.Notef("Pool %s is not there now.", showText(ref.String()))
	}
	if !r.progress {
		r.ties.confirmed[strings.ToLower(ref.Name)] = true
	} else if !r.standing && !r.ties.confirmed[strings.ToLower(ref.Name)] {
		r.Refuse(subject, "the job's spec does not name it")
	}
	for _, ids := range [][2]model.ID{{ref.Group, r.pool.Group}, {ref.ScaleSet, r.pool.ScaleSet}} {
		if stored, now := ids[0], ids[1]; stored != "" && now != "" && !stored.Is(now) {
			r.Refuse(subject, fmt.Sprintf("the job places it in %s, and it is in %s", showText(string(stored)), now))
		} else if stored != "" && now == "" && r.ties.usesAzure {
			r.checkID(stored)
		}
	}
	switch declared := r.pool.Spec; {
	case ref.Spec == nil && declared == nil:
	case ref.Spec == nil || declared == nil || ref.Spec.Kind != declared.Kind || ref.Spec.Group.Key() != declared.Group.Key() || ref.Spec.ScaleSet.Key() != declared.ScaleSet.Key():
		r.Refuse(subject, "your config does not declare it as the job has it")
	case ref.Kind.Has(model.StandaloneVMs) && !strings.EqualFold(ref.Cluster.Name, view.Name):
		r.Refuse(subject, "its VMs are tagged with their cluster's name, which your config gives as "+view.Name)
	default:
		r.checkTemplate(ref.Spec.Template, nil)
	}
}

var versionForm = regexp.MustCompile(`^[\w.+-]*$`)

// checkTemplate holds a new machine to this machine's config, since its identities, keys and boot script are rights of their own.
func (r *Review) checkTemplate(template model.Template, path []string) {
	var declared model.Template
	if r.pool.Spec != nil {
		declared = r.pool.Spec.Template
	}
	fixed := func(t model.Template) []byte {
		t.Image, t.Version, t.Regions = "", "", nil
		encoded, _ := json.Marshal(t) // plain data always marshals
		return encoded
	}
	if !bytes.Equal(fixed(template), fixed(declared)) || !versionForm.MatchString(template.Version) {
		r.Refuse("pool "+r.pool.String(), "the job's template for its machines is not your config's")
	}
	for _, region := range template.Regions {
		for _, subnet := range model.AppendID(model.AppendID(nil, region.Subnet), region.PodSubnet) {
			r.checkID(subnet)
		}
	}
	r.checkImage(template.Image, append(slices.Clip(path), "image"), treatment{hidden: path == nil})
	r.word(template.Version, append(slices.Clip(path), "version"), treatment{hidden: path == nil, flag: "kubernetes-version"})
}

// checkImage singles out an image of another family, which would run as root on the new machines.
func (r *Review) checkImage(image model.Image, path []string, how treatment) {
	if image == "" {
		return
	}
	confirmed := r.ties.confirmed[strings.ToLower(string(image))]
	r.word(string(image), path, how)
	known := []model.Image{r.pool.Latest}
	if r.pool.Spec != nil {
		known = append(known, r.pool.Spec.Template.Image)
	}
	sameFamily := func(other model.Image) bool { return other.Family().Is(image.Family()) }
	switch {
	case slices.ContainsFunc(known, sameFamily), slices.ContainsFunc(r.cluster.view.Machines, func(m *model.Machine) bool { return sameFamily(m.Image) }):
	case !r.progress:
		r.plan.Warn("image "+showText(string(image)), "it is no version of the config's image, nor of any that the cluster runs", "go on only if you know it")
	case !confirmed:
		r.Refuse("image "+showText(string(image)), "the job's spec does not name it")
	}
}

func (r *Review) checkMachine(ref model.MachineRef, how treatment) {
	keys := machineKeys(ref)
	if len(keys) == 0 {
		return
	}
	if ref.ID != "" && r.ties.usesAzure && len(r.cluster.machines[string(ref.ID.Key())]) == 0 {
		r.checkID(ref.ID)
	}
	if r.progress {
		r.checkOwnMachine(keys)
		return
	}
	// Each word is looked up, so that one machine cannot hide behind another's name.
	var machines []*model.Machine
	for _, key := range keys {
		r.cluster.named[key], machines = true, model.AppendNew(machines, r.cluster.machines[key]...)
	}
	for _, m := range machines {
		r.machine(m, how, false)
	}
	if len(machines) == 0 {
		r.plan.Left = append(r.plan.Left, Target{Name: showText(ref.Name), Action: "is no longer there"})
	}
}

// machine shows a machine as a target, as it is now.
func (r *Review) machine(m *model.Machine, how treatment, withAge bool) {
	now := string(m.Phase)
	if m.Cordoned() {
		now += ", cordoned"
	}
	if len(m.Drift) > 0 {
		now += ", outdated"
	}
	if withAge && !m.Created.IsZero() {
		now += ", " + model.Short(time.Since(m.Created)) + " old"
	}
	r.target(Target{Name: m.Name, ID: string(m.ID), Group: m.Cluster + "/" + m.Pool, Action: how.action + " (now " + now + ")"}, how.deletes)
}

// describePool says how a pool stands, as far as that is known.
func describePool(pool *model.Pool) string {
	count := pool.CountTotal().String() + " machines"
	if pool.CountTotal().Lacks == 0 {
		count = model.Count(pool.Count, "machine")
	}
	return fmt.Sprintf("Pool %s (%s) now has %s: %s Ready, %s outdated.", pool, pool.Kind, count, pool.ReadyTotal(), pool.OutdatedTotal())
}
