package sweep

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// DefaultMinAge outlasts any create that is still on its way.
const DefaultMinAge = 30 * time.Minute

// Options narrow a survey.
type Options struct {
	Kinds    []string       // as --kinds names them; empty is all
	MinAge   *time.Duration // nil is DefaultMinAge
	Clusters []string       // empty is every cluster in view
}

// scope is Options, checked and resolved. Journals hold it.
type scope struct {
	Kinds  []model.OrphanKind `json:"kinds"`
	MinAge time.Duration      `json:"minAge"`
	Sites  []orphan.Site      `json:"sites"`
	// Subnets, if there are any, leave out all but the NICs in them.
	Subnets []model.ID `json:"subnets,omitempty"`
}

func (o Options) resolve(snapshot *model.Snapshot) (scope, error) {
	s := scope{MinAge: DefaultMinAge}
	if o.MinAge != nil {
		s.MinAge = *o.MinAge
	}
	var asked []model.OrphanKind
	for _, name := range o.Kinds {
		kind := model.OrphanKind(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(model.OrphanKinds, kind) {
			return s, ops.Usagef("--kinds: %q is not a kind of orphan; use nic, disk, ip, vm or node", name)
		}
		asked = append(asked, kind)
	}
	s.Kinds = slices.DeleteFunc(slices.Clone(model.OrphanKinds), func(kind model.OrphanKind) bool {
		return len(asked) > 0 && !slices.Contains(asked, kind)
	})

	var chosen []*model.Cluster
	for _, name := range o.Clusters {
		cluster, err := snapshot.FindCluster(name)
		if err != nil {
			return s, err
		}
		chosen = append(chosen, cluster)
	}
	for _, cluster := range snapshot.Clusters {
		if len(chosen) == 0 || slices.Contains(chosen, cluster) {
			s.Sites = append(s.Sites, orphan.SiteOf(cluster))
		}
	}
	return s, nil
}

func (s scope) covers(kind model.OrphanKind) bool { return slices.Contains(s.Kinds, kind) }
