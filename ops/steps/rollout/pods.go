package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// nodePodsAge is how long what is known of a node's pods is used while their number stays the same.
const nodePodsAge = 30 * time.Second

// nodePods is what a node's pods mean for its replacement.
type nodePods struct {
	read time.Time
	load model.Load
	// tiedBy is a pod that can run only in the node's zone, or "".
	tiedBy string
	// unguarded counts the pods of each workload that no budget covers.
	unguarded map[string]int
}

// PodIndex knows what the pods of each old node mean for its turn.
type PodIndex struct {
	job     *ops.Job
	cluster ops.Cluster

	nodes map[string]nodePods
	// slack is how many pods of each workload may be displaced at once: a quarter, as in a Deployment's own rollout.
	slack       map[string]int
	slackRead   map[string]time.Time // by namespace
	zonal       map[string]bool      // by claim
	volumesRead time.Time
}

// NewPodIndex makes a PodIndex. The caller keeps the cluster watched.
func NewPodIndex(job *ops.Job, cluster ops.Cluster) *PodIndex {
	return &PodIndex{job: job, cluster: cluster, nodes: map[string]nodePods{}, slack: map[string]int{}, slackRead: map[string]time.Time{}}
}

// Pace says whether a node has a pod that is tied to its zone, and counts its pods as pace.Old does.
func (x *PodIndex) Pace(ctx context.Context, node *model.Node) (tied bool, unguarded map[string]int, err error) {
	pods, err := x.of(ctx, node)
	return pods.tiedBy != "", pods.unguarded, err
}

// Slack is pace.State's, for the workloads seen so far.
func (x *PodIndex) Slack() map[string]int { return x.slack }

func (x *PodIndex) of(ctx context.Context, node *model.Node) (nodePods, error) {
	if node == nil {
		return nodePods{}, nil
	}
	load := x.cluster.CachedLoad(node.Name)
	if known := x.nodes[node.Name]; known.load == load && time.Since(known.read) < nodePodsAge {
		return known, nil
	}
	fresh := nodePods{read: time.Now(), load: load, unguarded: map[string]int{}}
	for _, pod := range x.cluster.CachedPodsOn(node.Name) {
		if pod.Owner == nil || !(gate.Consent{}).Moves(pod) || pod.Finished() {
			continue
		}
		tied, err := x.tied(ctx, pod)
		if err != nil {
			return fresh, err
		}
		if tied && (fresh.tiedBy == "" || pod.Ref() < fresh.tiedBy) {
			fresh.tiedBy = pod.Ref()
		}
		guarded := slices.ContainsFunc(x.cluster.CachedBudgets(pod.Namespace), func(b *model.PDB) bool { return b.Covers(pod) })
		if !guarded && pod.Owner.Kind != "Job" {
			fresh.unguarded[pod.Owner.UID]++
			x.measure(pod.Namespace)
		}
	}
	x.nodes[node.Name] = fresh
	return fresh, nil
}

func (x *PodIndex) measure(namespace string) {
	if time.Since(x.slackRead[namespace]) < nodePodsAge {
		return
	}
	x.slackRead[namespace] = time.Now()
	replicas := map[string]int{}
	for _, pod := range x.cluster.CachedPodsIn(namespace) {
		if pod.Owner != nil && !pod.Finished() && !pod.Terminating() {
			replicas[pod.Owner.UID]++
		}
	}
	for workload, count := range replicas {
		x.slack[workload] = count / 4
	}
}

func (x *PodIndex) tied(ctx context.Context, pod *model.Pod) (bool, error) {
	if pod.Placement != nil && OneZone(pod.Placement.AnyOf) {
		return true, nil
	}
	for _, name := range pod.Claims() {
		claim := pod.Namespace + "/" + name
		if _, known := x.zonal[claim]; !known && time.Since(x.volumesRead) >= nodePodsAge {
			if err := x.readVolumes(ctx); err != nil {
				return false, err
			}
		}
		if zonal, known := x.zonal[claim]; zonal || !known { // a disk that is not known may be zonal
			return true, nil
		}
	}
	return false, nil
}

func (x *PodIndex) readVolumes(ctx context.Context) error {
	volumes, err := ops.Retry(ctx, x.job, x.cluster.ListVolumes)
	if err != nil {
		return fmt.Errorf("reading the cluster's volumes: %w", err)
	}
	x.zonal, x.volumesRead = make(map[string]bool, len(volumes)), time.Now()
	for _, volume := range volumes {
		x.zonal[volume.Claim] = OneZone(volume.AnyOf)
	}
	return nil
}

// OneZone reports whether an affinity admits a single zone. That of a zone-redundant disk lists them all.
func OneZone(terms []labels.Selector) bool {
	zones := map[string]bool{}
	for _, term := range terms {
		required := model.ValueRequirements(term)
		at := slices.IndexFunc(required, func(r labels.Requirement) bool { return strings.HasSuffix(r.Key(), "/zone") })
		if at < 0 {
			return false
		}
		for _, zone := range required[at].ValuesUnsorted() {
			zones[zone] = true
		}
	}
	return len(zones) == 1
}
