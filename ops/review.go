package ops

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops/option"
)

// Review goes through every field of a spec or a fact that came from a cluster. It binds the clusters
// to this machine's contexts, checks each pool, machine, template and ID against fresh reads, and shows
// every other value as a setting. It goes by the types of package model, so a new kind of job needs no code for it.
type Review struct {
	ties *ties
	plan *Plan           // takes what is shown, and what is refused
	ctx  context.Context // nil if nothing may be read
	// progress marks a fact, which may name only what the spec does, and what the job has made.
	progress, standing bool
	undoing            bool // the job is to be cancelled, and not finished

	cluster *tiedCluster // the latest that the walk has met
	pool    *model.Pool  // the same, as it is now; it may be empty
	fields  map[any]treatment
	root    treatment

	options   option.List // the job's, by whose flags its settings go
	settings  []string
	values    map[string][]string
	pools     []*model.Pool
	poolNames []string // in view or not
	shown     map[string]bool
	resources map[model.ID]orphan.Candidate
}

// Reviewer is a type in a spec or a fact that has more to say than its fields do. Review is called on a pointer, before the fields are walked.
type Reviewer interface{ Review(*Review) }

type treatment struct {
	hidden, deletes bool
	action, flag    string
}

func newReview(t *ties, plan *Plan, action string) *Review {
	r := &Review{ties: t, plan: plan, pool: &model.Pool{}, root: treatment{action: action}, fields: map[any]treatment{}, values: map[string][]string{}, shown: map[string]bool{}}
	if r.cluster = tie(model.ClusterRef{}, &model.Cluster{}); len(t.clusters) > 0 {
		r.cluster = t.clusters[0]
	}
	return r
}

// Hide keeps fields, given by pointer, out of the plan. It is for what the job only compares or reports, and never acts on.
func (r *Review) Hide(fields ...any) {
	for _, field := range fields {
		r.fields[field] = treatment{hidden: true}
	}
}

// Does says what is done to the machines in a field. Without it, the plan gives the job's kind.
func (r *Review) Does(action string, field any) { r.fields[field] = treatment{action: action} }

// Deletes is Does for machines that go outright, whose number the user has to type.
func (r *Review) Deletes(field any) { r.fields[field] = treatment{action: "delete", deletes: true} }

// Node shows a Node as a target.
func (r *Review) Node(cluster, name, action string) {
	c := cmp.Or(r.ties.cluster(cluster), r.cluster)
	r.target(Target{Name: showText(name), Group: c.view.Name, Action: action}, action == "delete")
}

// Resource checks and shows an Azure resource that the job deletes.
func (r *Review) Resource(id model.ID, action string) {
	if !r.progress {
		r.ties.confirmed[string(id.Key())] = true
	}
	if r.ctx == nil {
		return // the Azure client checks it before the write
	}
	if r.resources == nil {
		r.resources = map[model.ID]orphan.Candidate{}
		for _, candidate := range orphan.Candidates(r.ties.env.Fleet.Resources()) {
			r.resources[candidate.Resource().ID.Key()] = candidate
		}
	}
	r.plan.BlockOn(r.ties.check(r.ctx, id, true, r.resources))
	if _, listed := r.resources[id.Key()]; !listed {
		action += "; it seems to be gone already"
	}
	r.target(Target{Name: showText(id.Name()), ID: string(id), Group: showText(id.Group()), Action: action}, true)
}

// Loses adds to what cannot be undone, unless the job is only to be cancelled. A pool that the spec has twice counts once.
func (r *Review) Loses(pool model.PoolRef, loss Loss) {
	if key := pool.String() + " " + loss.Effect; !r.undoing && loss.Count > 0 && !r.shown[key] {
		r.shown[key] = true
		loss.Effect += ", but for any that the job has already done"
		r.plan.Lose(model.Count(loss.Count, loss.Noun)+" "+loss.Effect, loss)
	}
}

// Stage shows that a cluster is in the stage with that number, from 0. Stages come in their order.
func (r *Review) Stage(number int, cluster model.ClusterRef) {
	stages := &r.plan.Stages
	if number >= len(*stages) || len(*stages) == 0 {
		*stages = append(*stages, Stage{})
	}
	last := &(*stages)[len(*stages)-1]
	last.Clusters = model.AppendNew(last.Clusters, showText(cluster.Name))
}

// Consent adds a risk that whoever takes the job over has to accept.
func (r *Review) Consent(consent Consent) {
	r.plan.Consents = model.AppendNew(r.plan.Consents, consent)
}

// Refuse stops the take-over, or the job if a fact is under review.
func (r *Review) Refuse(subject, problem string) { r.plan.Block(subject, problem, alteredRemedy) }

const alteredRemedy = "if the job is genuine, use the config that it was started with; otherwise delete its journal from the cluster"

// Note adds a remark to the plan. Stored text has no place in it.
func (r *Review) Note(text string) { r.plan.Notef("%s", text) }

// Standing reports whether the job picks its own targets, as it may then record in facts.
func (r *Review) Standing() bool { return r.standing }

func (r *Review) target(target Target, deletes bool) {
	if key := target.Group + " " + target.Name + " " + target.ID; !r.shown[key] {
		r.shown[key], r.plan.Targets = true, append(r.plan.Targets, target)
		if deletes {
			r.plan.Deletes++
		}
	}
}

func (r *Review) walkRoot(pointer any) { r.walk(reflect.ValueOf(pointer).Elem(), nil, r.root) }

// walk takes an addressable value. path has the JSON names that lead to it.
func (r *Review) walk(v reflect.Value, path []string, how treatment) {
	if v.CanInterface() {
		pointer := v.Addr().Interface()
		if asked, ok := r.fields[pointer]; ok {
			how = treatment{hidden: how.hidden || asked.hidden, deletes: asked.deletes, action: cmp.Or(asked.action, how.action), flag: asked.flag}
		}
		if reviewer, ok := pointer.(Reviewer); ok {
			reviewer.Review(r)
		}
		if r.known(pointer, path, how) {
			return
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		if v = v.Elem(); v.IsZero() && (v.CanInt() || v.Kind() == reflect.Bool) {
			r.setting(path, how, fmt.Sprint(v)) // it was set to that
		}
		r.walk(v, path, how)
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && name == "":
				r.walk(v.Field(i), path, how)
			case field.IsExported() && name != "-":
				r.walk(v.Field(i), append(path[:len(path):len(path)], cmp.Or(name, field.Name)), how)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			r.walk(v.Index(i), path, how)
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			value := reflect.New(v.Type().Elem()).Elem()
			value.Set(v.MapIndex(key))
			r.walk(value, append(path[:len(path):len(path)], showText(fmt.Sprint(key))), how)
			v.SetMapIndex(key, value)
		}
	case reflect.String:
		r.word(v.String(), path, how)
	default:
		if !v.IsZero() {
			r.setting(path, how, fmt.Sprint(v))
		}
	}
}

// known deals with the types that name something in the fleet, and reports whether it was one.
func (r *Review) known(pointer any, path []string, how treatment) bool {
	switch value := pointer.(type) {
	case *model.ClusterRef:
		r.checkCluster(value)
	case *model.PoolRef:
		r.checkPool(value)
	case *model.MachineRef:
		r.checkMachine(*value, how)
	case *model.Template:
		r.checkTemplate(*value, path)
	case *model.Image:
		r.checkImage(*value, path, how)
	case *orphan.Site:
		// What proves an orphan is this machine's to say.
		if r.checkCluster(&value.Cluster); r.cluster.ref == value.Cluster {
			*value = r.cluster.site
		} else {
			*value = orphan.Site{}
		}
	case *model.ID:
		if *value != "" && !how.hidden && !r.progress {
			r.checkID(*value)
			r.word(string(*value), path, how)
		}
	case *time.Duration:
		if *value >= NoLimit {
			r.setting(path, how, "no limit")
		} else if *value != 0 {
			r.setting(path, how, model.Short(*value))
		}
	case *time.Time, *model.Fault:
	default:
		return false
	}
	return true
}

func (r *Review) word(text string, path []string, how treatment) {
	if text != "" && !how.hidden && !r.progress {
		r.ties.confirmed[strings.ToLower(text)] = true
		r.setting(path, how, showText(text))
	}
}

var plainWord = regexp.MustCompile(`^[\w.:/%=,!@+()-]{0,400}$`)

// showText quotes stored text that could pass for the plan's own words.
func showText(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return fmt.Sprintf("%.120q", text)
}

// showPools adds the pools that the walk has met to the plan. They, or else the clusters, are the targets of a job that names no machine.
func (r *Review) showPools() {
	machines := len(r.plan.Targets) > 0
	for _, pool := range r.pools {
		r.plan.Locks = append(r.plan.Locks, pool.PoolRef)
		r.Note(describePool(pool))
		if !machines {
			r.target(Target{Name: pool.String(), Action: r.root.action}, false)
		}
	}
	if len(r.plan.Targets) == 0 {
		for _, cluster := range r.plan.Clusters {
			r.target(Target{Name: cluster.Name, Action: r.root.action}, false)
		}
	}
}
