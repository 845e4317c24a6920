package drain

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

// The defaults of Options.
const (
	DefaultTimeout         = 30 * time.Minute
	DefaultDetachTimeout   = 5 * time.Minute
	DefaultReattachTimeout = 2 * time.Minute
	DefaultMaxVolumePods   = 1
	DefaultMaxDraining     = 1
)

// Options are the choices of every job that drains. Journals hold them.
type Options struct {
	DeleteEmptyDirData bool   `json:"deleteEmptyDirData,omitempty"`
	DeleteLocalData    bool   `json:"deleteLocalData,omitempty"` // not on drain, which keeps the machine
	Force              bool   `json:"force,omitempty"`
	GracePeriod        *int   `json:"gracePeriod,omitempty"` // seconds; nil is each pod's own
	DisableEviction    bool   `json:"disableEviction,omitempty"`
	PodSelector        string `json:"podSelector,omitempty"`
	WaitBlocked        bool   `json:"waitBlocked,omitempty"`
	// IgnoreNodePoolBudget disrupts Karpenter's nodes whatever their NodePool allows.
	IgnoreNodePoolBudget bool `json:"ignoreNodePoolBudget,omitempty"`

	// Timeout limits the drain of each node. It may be ops.NoLimit.
	Timeout         time.Duration `json:"timeout,omitempty"`
	MaxVolumePods   int           `json:"maxVolumePods,omitempty"`
	DetachTimeout   time.Duration `json:"detachTimeout,omitempty"`
	ReattachTimeout time.Duration `json:"reattachTimeout,omitempty"`
	MaxDraining     int           `json:"maxDraining,omitempty"`
}

// Use says how a job uses its drains, which its flags and its form reflect.
type Use struct {
	Stays   bool // the machines outlive the drain, as with kubectl drain
	Main    bool // draining is most of the job, so its form asks about data loss up front
	Several bool // the user named several machines
}

// Bind ties the options to their flags and form fields.
func (o *Options) Bind(use Use) option.List {
	var atOnce string
	if use.Several {
		atOnce = strconv.Itoa(DefaultMaxDraining)
	}
	options := option.List{
		{Name: "ignore-daemonsets", Value: option.Bool(new(bool)), Help: "accepted as in kubectl; DaemonSet pods are always left"},
		{Name: "delete-emptydir-data", Value: option.Bool(&o.DeleteEmptyDirData), Help: "evict pods with emptyDir volumes, and lose that data",
			Label: "Delete emptyDir data", Row: 40, Common: use.Main, Hint: "Evict pods with emptyDir volumes too. Their data is lost."},
	}
	if !use.Stays {
		options = append(options, DeleteLocalDataOption(&o.DeleteLocalData))
	}
	return append(options, option.List{
		{Name: "force", Value: option.Bool(&o.Force), Help: "evict pods that no controller will make again",
			Label: "Evict bare pods", Row: 40, Common: use.Main, Hint: "Evict pods that have no controller too. Nothing recreates them."},
		{Name: "grace-period", Value: option.OptionalInt(&o.GracePeriod, -1), Default: "the pod's own", Help: "`seconds` that each pod gets to stop",
			Label: "Grace period", Row: 43, Placeholder: "each pod's own", Hint: "The seconds that each pod gets to stop."},
		{Name: "disable-eviction", Value: option.Bool(&o.DisableEviction), Help: "delete pods, without regard for their PDBs",
			Label: "Bypass all PDBs", Row: 45, Hint: "Delete pods instead of evicting them. Services may go down."},
		{Name: "pod-selector", Value: option.Checked(&o.PodSelector, checkSelector), Help: "drain only the pods that match this label `selector`",
			Label: "Only these pods", Row: 44, Placeholder: "all", Hint: "A label selector, such as app=web."},
		{Name: "wait-blocked", Value: option.Bool(&o.WaitBlocked), Help: "start even though a PDB cannot pass, and wait for it",
			Label: "Wait on PDBs", Row: 42, Hint: "Start even though a PDB cannot pass now, and wait for it."},
		{Name: ignoreBudgetFlag, Value: option.Bool(&o.IgnoreNodePoolBudget), Settable: true, Help: "take Karpenter's nodes whatever their NodePool's disruption budgets allow",
			Label: "Pass NodePool budget", Row: 48, Hint: "Take Karpenter's nodes whatever their NodePool's disruption budgets allow."},
		{Name: "drain-timeout", Value: option.Timeout(&o.Timeout, ops.NoLimit), Alias: "timeout", FlagIsAlias: use.Stays, Default: model.Short(DefaultTimeout), Settable: true,
			Help:  "the `time` allowed for each node's drain, or 0 for no limit",
			Label: "Drain timeout", Row: 42, Hint: "The limit on the drain of each machine, or 0 for none."},
		{Name: "max-volume-pods", Value: option.Int(&o.MaxVolumePods), Default: strconv.Itoa(DefaultMaxVolumePods), Help: "the `number` of pods with single-attach volumes that move at once",
			Label: "Volume pods at once", Row: 46, Hint: "How many pods with single-attach volumes move at the same time."},
		{Name: "detach-timeout", Value: option.Duration(&o.DetachTimeout), Default: model.Short(DefaultDetachTimeout), Help: "the `time` allowed for a volume to detach",
			Label: "Detach timeout", Row: 46, Hint: "A volume that is still attached after this fails the drain."},
		{Name: "reattach-timeout", Value: option.Duration(&o.ReattachTimeout), Default: model.Short(DefaultReattachTimeout), Help: "the `time` to wait for a volume to attach elsewhere",
			Label: "Reattach timeout", Row: 46, Hint: "How long to wait for a volume to attach elsewhere."},
		{Name: "max-draining", Value: option.Int(&o.MaxDraining), Settable: true, Help: "the `number` of nodes that drain at once (default 1; in a rollout, as many as its bounds allow)",
			Label: "Drain at once", Row: 41, Common: use.Several, Placeholder: atOnce, Hint: "How many machines may drain at the same time."},
	}...)
}

// DeleteLocalDataOption is the consent to lose the PersistentVolumes that are pinned to a machine.
func DeleteLocalDataOption(field *bool) option.Option {
	return option.Option{Name: "delete-local-data", Value: option.Bool(field), Help: "delete or reimage machines that have PersistentVolumes pinned to them, and lose that data",
		Label: "Delete local volumes", Row: 49, Hint: "Take machines that have PersistentVolumes pinned to them too. That data is lost."}
}

func checkSelector(text string) error {
	if _, err := labels.Parse(text); err != nil {
		return fmt.Errorf("give a label selector, such as app=web,tier!=db (%w)", err)
	}
	return nil
}

// Adjusted is the options as `job set` has changed them since the plan.
func (o Options) Adjusted(job *ops.Job) Options {
	return ops.Adjusted(job, o, func(o *Options) option.List { return o.Bind(Use{}) })
}

// rules are options with their defaults filled in.
type rules struct {
	Options
	consent gate.Consent
}

func newRules(options Options) rules {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.DetachTimeout = cmp.Or(options.DetachTimeout, DefaultDetachTimeout)
	options.ReattachTimeout = cmp.Or(options.ReattachTimeout, DefaultReattachTimeout)
	options.MaxVolumePods = cmp.Or(options.MaxVolumePods, DefaultMaxVolumePods)
	options.MaxDraining = cmp.Or(options.MaxDraining, DefaultMaxDraining)
	return rules{options, options.Consent()}
}

// Consent is what the options agree to lose of a machine's pods.
func (o Options) Consent() gate.Consent {
	selector, _ := labels.Parse(o.PodSelector) // nil selects all; the option's parser keeps a bad one out of every spec
	return gate.Consent{EmptyDir: o.DeleteEmptyDirData, BarePods: o.Force, Selector: selector}
}

// grace is the grace period to send. A negative one leaves each pod its own.
func (r rules) grace() int {
	if r.GracePeriod == nil {
		return -1
	}
	return *r.GracePeriod
}
