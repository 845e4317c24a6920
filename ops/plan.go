package ops

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fleettui/fleettui/model"
)

// Plan says what a job would do. Making one writes nothing.
type Plan struct {
	Kind       Kind               `json:"kind"`
	Title      string             `json:"title"`      // such as "upgrade prod/apps"
	Command    []string           `json:"command"`    // the arguments that would plan it again; set by the engine
	Identities []string           `json:"identities"` // set by the engine, from Clusters and UsesAzure
	Clusters   []model.ClusterRef `json:"clusters"`
	UsesAzure  bool               `json:"usesAzure"`
	// Locks lists the pools whose size the job changes. The engine refuses the
	// plan while another job has one of them.
	Locks []model.PoolRef `json:"-"`
	// AzureOnly lists the clusters that the job changes through Azure alone, with no Lease and no permission in them.
	AzureOnly []model.ClusterRef `json:"azureOnly,omitempty"`

	Summary      string    `json:"summary"` // one sentence
	Targets      []Target  `json:"targets"` // none: nothing to do
	Bounds       []Bound   `json:"bounds,omitempty"`
	Needs        []Need    `json:"needs,omitempty"`
	Cost         *Cost     `json:"cost,omitempty"` // set by the engine, from AddCost
	Blockers     []Finding `json:"blockers,omitempty"`
	Warnings     []Finding `json:"warnings,omitempty"`
	Notes        []string  `json:"notes,omitempty"`
	Left         []Target  `json:"left,omitempty"` // looked at, and left alone
	Irreversible []string  `json:"irreversible,omitempty"`
	// IrreversibleTotals is Irreversible with like things added up, if any are alike. The engine sets it, from Lose.
	IrreversibleTotals []string `json:"irreversibleTotals,omitempty"`

	// Stages are set in a job that takes several clusters in an order. StageOrder says whose that is, and what comes between stages.
	Stages     []Stage `json:"stages,omitempty"`
	StageOrder string  `json:"stageOrder,omitempty"`
	// Work is a row for each pool. Without it, the summary groups the targets by their Group and Action.
	Work []Work `json:"work,omitempty"`

	// Comparison sets what is there beside what the job makes. Its first column names each row.
	Comparison *Table `json:"comparison,omitempty"`

	// Deletes is how many resources go outright. The user types it to confirm.
	Deletes int `json:"deletes,omitempty"`
	// Consents are confirmed one by one, after the plan itself.
	Consents []Consent `json:"consents,omitempty"`
	// LocalData is what the user has agreed to lose with the machines.
	LocalData LocalData `json:"localData,omitzero"`
	// Standing marks a job that runs until it is stopped, such as repair --watch. It starts even with no target.
	Standing bool `json:"standing,omitempty"`
	// Unshared says that the journal stays on this machine, since the user may not write it in the cluster.
	Unshared bool `json:"unshared,omitempty"`
	// InCluster is the namespace of the Kubernetes Job that runs it, if one does.
	InCluster string `json:"inCluster,omitempty"`

	identity string // the user's, for the journal
	takeOver *takeOver

	spec          json.RawMessage
	before, after model.Bill
	losses        []statedLoss
}

// UpToDate is the detail of a target that is left alone because it needs nothing.
const UpToDate = "up to date"

// LocalData lists the pinned PersistentVolumes that a plan named. Any stands for those that it could not.
type LocalData struct {
	Volumes []string `json:"volumes,omitempty"`
	Any     bool     `json:"any,omitempty"`
}

// Target is one thing that a job acts on.
type Target struct {
	Name    string   `json:"name"`
	ID      string   `json:"id,omitempty"`
	Group   string   `json:"group,omitempty"` // a heading shared with its neighbours: a pool, a stage, a verdict
	Action  string   `json:"action"`
	Details []string `json:"details,omitempty"`
}

// Bound is a limit that the job keeps.
type Bound struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Need is what the job takes of a quota, or of a subnet's addresses.
type Need struct {
	What string `json:"what"`
	Need int    `json:"need"`
	Free int    `json:"free"`
}

// Finding is a problem, with what to do about it.
type Finding struct {
	Subject string `json:"subject,omitempty"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy,omitempty"`
}

func (f Finding) String() string {
	text := f.Problem
	if f.Subject != "" {
		text = f.Subject + ": " + text
	}
	if f.Remedy != "" {
		text += "; " + f.Remedy
	}
	return text
}

// Consent is a risk that the user accepts by typing Word.
type Consent struct {
	Prompt string `json:"prompt"`
	Word   string `json:"word"`
}

// AddCluster records that the job acts on a cluster.
func (p *Plan) AddCluster(ref model.ClusterRef) { p.Clusters = model.AppendNew(p.Clusters, ref) }

// Block adds a reason why the job must not start.
func (p *Plan) Block(subject, problem, remedy string) {
	p.Blockers = model.AppendNew(p.Blockers, Finding{subject, problem, remedy})
}

// Warn adds something that the user should know before starting.
func (p *Plan) Warn(subject, problem, remedy string) {
	p.Warnings = model.AppendNew(p.Warnings, Finding{subject, problem, remedy})
}

// Notef adds a plain remark.
func (p *Plan) Notef(format string, args ...any) {
	p.Notes = model.AppendNew(p.Notes, fmt.Sprintf(format, args...))
}

// Bound adds a limit.
func (p *Plan) Bound(name, value string) { p.Bounds = model.AppendNew(p.Bounds, Bound{name, value}) }

// Merge adds the plan of one part of a job to the job's. What names the job as a whole,
// such as its title and summary, is taken from the part only if the job has none.
func (p *Plan) Merge(part *Plan) {
	p.Kind, p.Title, p.Summary = cmp.Or(p.Kind, part.Kind), cmp.Or(p.Title, part.Title), cmp.Or(p.Summary, part.Summary)
	if p.Command == nil {
		p.Command = part.Command
	}
	p.Identities = model.AppendNew(p.Identities, part.Identities...)
	p.Clusters = model.AppendNew(p.Clusters, part.Clusters...)
	p.UsesAzure = p.UsesAzure || part.UsesAzure
	p.Locks = model.AppendNew(p.Locks, part.Locks...)
	p.AzureOnly = model.AppendNew(p.AzureOnly, part.AzureOnly...)
	p.Targets = append(p.Targets, part.Targets...)
	p.Bounds = model.AppendNew(p.Bounds, part.Bounds...)
	p.Needs = append(p.Needs, part.Needs...)
	p.Cost = cmp.Or(p.Cost, part.Cost)
	p.AddCost(part.before, part.after)
	p.Blockers = model.AppendNew(p.Blockers, part.Blockers...)
	p.Warnings = model.AppendNew(p.Warnings, part.Warnings...)
	p.Notes = model.AppendNew(p.Notes, part.Notes...)
	p.Left = append(p.Left, part.Left...)
	p.Irreversible, p.losses = append(p.Irreversible, part.Irreversible...), append(p.losses, part.losses...)
	p.IrreversibleTotals = append(p.IrreversibleTotals, part.IrreversibleTotals...)
	p.Stages, p.StageOrder = append(p.Stages, part.Stages...), cmp.Or(p.StageOrder, part.StageOrder)
	p.Work = append(p.Work, part.Work...)
	p.Comparison = cmp.Or(p.Comparison, part.Comparison)
	p.Deletes += part.Deletes
	p.Consents = model.AppendNew(p.Consents, part.Consents...)
	p.LocalData.Volumes = append(p.LocalData.Volumes, part.LocalData.Volumes...)
	p.LocalData.Any = p.LocalData.Any || part.LocalData.Any
	p.Standing = p.Standing || part.Standing
	p.Unshared, p.InCluster = p.Unshared || part.Unshared, cmp.Or(p.InCluster, part.InCluster)
}

// Refused reports whether something blocks the plan.
func (p *Plan) Refused() bool { return len(p.Blockers) > 0 }

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Targets) == 0 && !p.Standing }

// Err is the plan's blockers as Refusals, or nil.
func (p *Plan) Err() error {
	var refusals []error
	for _, blocker := range p.Blockers {
		refusals = append(refusals, &Refusal{blocker})
	}
	return errors.Join(refusals...)
}

// Findings makes one finding of all the subjects that have the same problem and remedy.
type Findings struct {
	order    []Finding
	subjects map[Finding][]string
}

// Add notes a problem of one subject.
func (f *Findings) Add(subject, problem, remedy string) {
	finding := Finding{Problem: problem, Remedy: remedy}
	if f.subjects == nil {
		f.subjects = map[Finding][]string{}
	}
	if f.subjects[finding] == nil {
		f.order = append(f.order, finding)
	}
	f.subjects[finding] = append(f.subjects[finding], subject)
}

// Report gives each finding to Plan.Warn or Plan.Block, naming at most limit of its subjects.
func (f *Findings) Report(to func(subject, problem, remedy string), limit int) {
	for _, finding := range f.order {
		to(model.List(f.subjects[finding], limit), finding.Problem, finding.Remedy)
	}
}
