package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

const (
	mirrorPrefix = "lease.fleettui.io/"
	// mirrorNodes is how many Nodes carry a Lease, so that the loss of one leaves no gap.
	mirrorNodes = 2
	// mirrorTries bounds the Nodes that are asked, where a policy protects some or all.
	mirrorTries = 8
	// mirrorRenewal is longer than a Lease's, since much of a cluster watches Nodes. The copy lasts that much longer.
	mirrorRenewal = 10 * time.Second
	labelHostedVM = "kubernetes.azure.com/hostedvm"
)

// leaseMirror copies a Lease of the fallback namespace into an annotation on Nodes, for
// operators whose roles cover only the primary namespace. Every operator can list Nodes.
type leaseMirror struct {
	cluster *Cluster
	nodes   []string // those that carry it
	sent    []string // those that may
	written time.Time
}

// mirroredLease is the stored form. One with no job has been released.
type mirroredLease struct {
	Name     string       `json:"name"`
	Job      string       `json:"job,omitempty"`
	Operator string       `json:"operator,omitempty"`
	Title    string       `json:"title,omitempty"`
	Acquired time.Time    `json:"acquired"`
	Renewed  time.Time    `json:"renewed"`
	Seconds  int          `json:"seconds"`
	Runner   model.Runner `json:"run,omitzero"`
}

// mirrorKey differs for each holder, so that none overwrites another's.
func mirrorKey(lease model.Lease) string {
	sum := sha256.Sum256([]byte(lease.Name + " " + lease.Job + " " + lease.Runner.ID))
	return fmt.Sprintf("%s%x", mirrorPrefix, sum[:8])
}

func encodeMirror(l model.Lease) *string {
	encoded, _ := json.Marshal(mirroredLease{ // plain data always marshals
		l.Name, l.Job, l.Operator, l.Title, l.Acquired, l.Renewed, int((l.Duration + mirrorRenewal).Seconds()), l.Runner,
	})
	return new(string(encoded))
}

// mirrorNode is what a mirror needs of a Node.
type mirrorNode struct {
	name    string
	created time.Time
	leaving bool
	labels  map[string]string
	leases  map[string]model.Lease // by annotation
}

func trimMirrorNode(node *corev1.Node) mirrorNode {
	trimmed := mirrorNode{node.Name, node.CreationTimestamp.Time, node.Spec.Unschedulable || node.DeletionTimestamp != nil, node.Labels, map[string]model.Lease{}}
	for key, value := range node.Annotations {
		var m mirroredLease
		if strings.HasPrefix(key, mirrorPrefix) && json.Unmarshal([]byte(value), &m) == nil {
			trimmed.leases[key] = model.Lease{
				Name: m.Name, Job: m.Job, Operator: m.Operator, Title: m.Title,
				Acquired: m.Acquired, Renewed: m.Renewed, Duration: time.Duration(m.Seconds) * time.Second, Runner: m.Runner,
			}
		}
	}
	return trimmed
}

// risk ranks a Node by how likely it is to refuse the annotation, or to go while the Lease is held.
func (n mirrorNode) risk(lease string) int {
	if _, hosted := n.labels[labelHostedVM]; hosted {
		return 3
	}
	if n.leaving {
		return 2
	}
	for _, value := range n.labels { // each kind of pool has its own label
		if value != "" && model.PoolLease(value) == lease {
			return 1
		}
	}
	return 0
}

func (c *Cluster) mirroredLeases(ctx context.Context) (leases []model.Lease, err error) {
	nodes, err := watch.List(ctx, c.api, allNodes, trimMirrorNode)
	for _, node := range nodes {
		for _, lease := range node.leases {
			leases = append(leases, lease)
		}
	}
	return leases, err
}

// annotate sets one annotation, or with nil removes it.
func (m *leaseMirror) annotate(ctx context.Context, name, key string, value *string) (mirrorNode, error) {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]*string{key: value}
	node := &corev1.Node{}
	err := m.cluster.send(ctx, http.MethodPatch, named(nodesPath, name), patch, node)
	return trimMirrorNode(node), err
}

// write renews the copies when they are due, and finds other Nodes for those that are gone or cordoned.
func (m *leaseMirror) write(ctx context.Context, lease model.Lease) error {
	if len(m.nodes) > 0 && time.Since(m.written.Round(0)) < mirrorRenewal {
		return nil
	}
	// On a slow server, a renewal would land between each read and write of the job's own edit of that Node.
	free := slices.DeleteFunc(slices.Clone(m.nodes), func(name string) bool {
		_, contended := m.cluster.contended.Load(name)
		return contended
	})
	carrying, staying, err := m.writeTo(ctx, free, lease)
	if len(free) < len(m.nodes) {
		if len(carrying) > 0 {
			m.written = lease.Renewed
		} else if lease.Renewed.Sub(m.written.Round(0)) > 2*mirrorRenewal {
			return &model.Fault{Class: model.FaultTransient, Message: "the Nodes that show the Lease are being changed"}
		}
		return nil
	}
	if err == nil && (len(carrying) == 0 || staying < len(m.nodes)) || isClosed(err) {
		carrying, err = m.place(ctx, lease)
	}
	if err == nil {
		m.nodes, m.written = carrying, lease.Renewed
	}
	return err
}

// writeTo returns the Nodes that took the copy, and how many of those are not leaving. A Node that is gone is no error.
func (m *leaseMirror) writeTo(ctx context.Context, names []string, lease model.Lease) (carrying []string, staying int, err error) {
	took := make([]*mirrorNode, len(names))
	var sending errgroup.Group
	for i, name := range names {
		if !slices.Contains(m.sent, name) {
			m.sent = append(m.sent, name)
		}
		sending.Go(func() error {
			node, err := m.annotate(ctx, name, mirrorKey(lease), encodeMirror(lease))
			if err == nil {
				took[i] = &node
			} else if !isNotFound(err) {
				return err
			}
			return nil
		})
	}
	err = sending.Wait()
	for _, node := range took {
		if node != nil {
			if carrying = append(carrying, node.name); !node.leaving {
				staying++
			}
		}
	}
	return carrying, staying, err
}

func (m *leaseMirror) place(ctx context.Context, lease model.Lease) ([]string, error) {
	nodes, err := m.sweep(ctx, lease)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(nodes, func(a, b mirrorNode) int {
		return cmp.Or(a.risk(lease.Name)-b.risk(lease.Name), a.created.Compare(b.created), cmp.Compare(a.name, b.name))
	})
	names := model.Map(nodes, func(node mirrorNode) string { return node.name })
	// The least likely to go may all be protected, so the last tries are from the other end.
	if len(names) > mirrorTries {
		names = slices.Concat(names[:mirrorTries/2], names[len(names)-mirrorTries/2:])
	}
	why := "the cluster has no Node"
	for some := range slices.Chunk(names, mirrorNodes) {
		switch carrying, _, err := m.writeTo(ctx, some, lease); {
		case len(carrying) > 0:
			return carrying, nil
		case isClosed(err):
			why = model.FaultOf(err).Message
		case err != nil:
			return nil, err
		}
	}
	return nil, &model.Fault{Class: model.FaultDenied, Message: "a Lease there has to be shown on a Node, for operators who cannot read it: " + why}
}

// sweep lists the Nodes, and removes what earlier holders of the Lease left on them.
func (m *leaseMirror) sweep(ctx context.Context, lease model.Lease) ([]mirrorNode, error) {
	nodes, err := watch.List(ctx, m.cluster.api, allNodes, trimMirrorNode)
	for _, node := range nodes {
		for key, old := range node.leases {
			ours := key == mirrorKey(lease) && slices.Contains(m.sent, node.name)
			if old.Name == lease.Name && !ours && (old.Job == lease.Job || !old.Live(time.Now())) {
				_, _ = m.annotate(ctx, node.name, key, nil) // it lapses anyway
			}
		}
	}
	return nodes, err
}

func (m *leaseMirror) release(ctx context.Context, lease model.Lease, leaveTrace bool) error {
	var sending errgroup.Group
	for _, name := range m.sent {
		var value *string
		if leaveTrace && slices.Contains(m.nodes, name) {
			value = encodeMirror(model.Lease{Name: lease.Name, Renewed: time.Now()})
		}
		carried := slices.Contains(m.nodes, name)
		sending.Go(func() error {
			if _, err := m.annotate(ctx, name, mirrorKey(lease), value); carried && !isNotFound(err) {
				return err
			}
			return nil
		})
	}
	m.nodes, m.sent = nil, nil
	return sending.Wait()
}
