package describe

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// Change is one thing that someone did to a cluster, a pool or a machine.
type Change struct {
	Time      time.Time `json:"time"`
	Name      string    `json:"name"`
	Kind      string    `json:"kind"` // machine, pool or cluster
	Cluster   string    `json:"cluster"`
	Pool      string    `json:"pool"`
	Actor     string    `json:"actor"`
	Text      string    `json:"change"` // in a few words
	Operation string    `json:"operation"`
	Status    string    `json:"status"`
	Error     string    `json:"error,omitempty"`
	Job       string    `json:"job"` // of ours, if one made the write
	ID        model.ID  `json:"id"`

	key string
}

// ChangeTable is the table for Reader.Changes.
var ChangeTable = &table.Table[*Change]{
	Name: "changes",
	Key:  func(c *Change) string { return c.key },
	Item: func(c *Change) any { return c },
	Columns: []table.Column[*Change]{
		{Name: "name", Text: func(c *Change) string { return c.Name }},
		{Name: "cluster", Priority: 3, Text: func(c *Change) string { return c.Cluster }},
		{Name: "pool", Priority: 5, Text: func(c *Change) string { return c.Pool }},
		{Name: "change", Text: func(c *Change) string { return c.Text }},
		{Name: "actor", Priority: 1, Text: func(c *Change) string { return c.Actor }},
		{Name: "status", Priority: 4, Text: func(c *Change) string { return c.Status }, Usual: changeStatuses, Tone: func(c *Change) table.Tone {
			if c.Failed() {
				return table.Danger
			}
			return table.Plain
		}},
		{Name: "job", Priority: 2, Text: func(c *Change) string { return c.Job }},
		{Name: "age", Time: func(c *Change) time.Time { return c.Time }},
		{Name: "kind", Wide: true, Priority: 10, Text: func(c *Change) string { return c.Kind }, Usual: []string{"machine", "pool", "cluster"}},
		{Name: "operation", Wide: true, Priority: 10, Text: func(c *Change) string { return c.Operation }},
		{Name: "error", Wide: true, Priority: 10, Text: func(c *Change) string { return c.Error }},
		{Name: "id", Hidden: true, Text: func(c *Change) string { return string(c.ID) }, KeepCase: true},
	},
}

// Failed reports whether the operation is known not to have completed.
func (c *Change) Failed() bool { return model.Activity{Status: c.Status}.Failed() }

// Changes lists the writes in the Activity Log to the clusters, their pools and their machines, newest first.
// A job that only works through Kubernetes, such as a drain, is not in that log, and is listed from its journal.
func (r *Reader) Changes(ctx context.Context, clusters []*model.Cluster) ([]*Change, []model.Source) {
	read := newReading()
	var groups []model.ID
	for _, cluster := range clusters {
		for _, group := range Groups(cluster) {
			groups = model.AppendID(groups, group)
		}
	}
	if r.Cloud != nil {
		read.activity(ctx, r.Cloud, groups)
	}
	history, jobs := read.wait(), r.Jobs()
	owners, byPrefix := indexOwners(clusters), indexJobs(jobs, clusters)
	var changes []*Change
	for _, a := range history.Activity {
		if o, ours := owners.of(a.Resource); ours && a.Health == "" {
			changes = append(changes, &Change{
				Time: a.Time, Name: o.name, Kind: o.kind, Cluster: o.cluster, Pool: o.pool, Actor: a.Caller, Text: operationWords(a), Operation: a.Operation,
				Status: a.Status, Error: a.Error, Job: byPrefix.of(a), ID: a.Resource, key: a.Time.String() + a.CorrelationID + a.Operation + string(a.Resource),
			})
		}
	}
	for _, job := range jobs.Jobs {
		changes = append(changes, clusterChanges(job, clusters)...)
	}
	slices.SortStableFunc(changes, func(a, b *Change) int { return b.Time.Compare(a.Time) })
	return changes, history.Sources
}

func clusterChanges(job ops.Status, clusters []*model.Cluster) (changes []*Change) {
	if job.Plan == nil || job.Plan.UsesAzure || job.Refused || time.Since(job.Started) > Window {
		return nil
	}
	for _, cluster := range clusters {
		for _, m := range targetsIn(job, Target{Cluster: cluster}) {
			changes = append(changes, &Change{
				Time: job.Started.UTC(), Name: m.Name, Kind: "machine", Cluster: m.Cluster, Pool: m.Pool, Actor: job.Operator, Text: string(job.Kind),
				Operation: "fleettui " + string(job.Kind), Status: capitalized(string(job.State)), Error: job.Error, Job: job.ID, ID: m.ID, key: job.ID + m.Key,
			})
		}
	}
	return changes
}

var verbWords = map[string]string{
	"write": "create or update", "poweroff": "power off", "deletemachines": "delete machines", "manualupgrade": "upgrade instances",
	"upgradenodeimageversion": "upgrade node image",
}

func operationWords(a model.Activity) string {
	if strings.HasPrefix(strings.ToLower(a.Operation), "microsoft.resources/tags/") {
		return "change tags"
	}
	if a.Verb() == "delete" && strings.HasSuffix(strings.ToLower(a.Operation), "/action") {
		return "delete instances"
	}
	words := cmp.Or(verbWords[a.Verb()], a.Verb())
	if strings.Contains(a.Resource.Type(), "/extensions") {
		words += " extension " + a.Resource.Name()
	}
	return words
}

// jobIndex finds a job by the prefix of its writes' client request IDs.
type jobIndex map[string]string

// indexJobs knows this machine's jobs, and the other operators' that hold a Lease.
func indexJobs(jobs ops.Listing, clusters []*model.Cluster) jobIndex {
	index := jobIndex{}
	for _, job := range jobs.Jobs {
		index[model.RequestPrefix(job.ID)] = job.ID
	}
	for _, cluster := range clusters {
		for _, lease := range cluster.Leases {
			index[model.RequestPrefix(lease.Job)] = lease.Job
		}
	}
	return index
}

func (index jobIndex) of(a model.Activity) string {
	const prefixLength = len("01234567-0123-0123")
	return index[strings.ToLower(a.ClientRequestID[:min(len(a.ClientRequestID), prefixLength)])]
}

// changeStatuses are the Activity Log's, and then the states of jobs.
var changeStatuses = []string{"Succeeded", "Failed", "Started", "Accepted", "Canceled", "Running", "Paused", "Interrupted", "Cancelled"}
