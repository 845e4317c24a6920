package upgrade

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// rest is the size of a last stage that takes all the clusters that are left, and the stage of a cluster that the config gives none.
const rest = math.MaxInt

// ConfiguredStage ranks a cluster by its stage in the config. One that has none comes last.
func ConfiguredStage(cluster *model.Cluster) int {
	if cluster == nil || cluster.Spec == nil || cluster.Spec.Stage == 0 {
		return rest
	}
	return cluster.Spec.Stage
}

// staging puts a job's clusters in stages.
//
// The clusters of --order always go first. With --stages, the others follow as they were named, or under --all by
// the config's stages and then by name, and the list is cut to the sizes given. Without --stages, each cluster of
// --order is a stage, and the config's stages group the others.
type staging struct {
	request Request
	fleet   *model.Snapshot
	sizes   []int    // of --stages, or nil
	first   []string // of --order, as the fleet names them
}

func newStaging(fleet *model.Snapshot, request Request) (s *staging, err error) {
	s = &staging{request: request, fleet: fleet}
	if s.sizes, err = parseSizes(request.Stages); err != nil {
		return nil, err
	}
	for _, name := range request.Order {
		cluster, err := fleet.FindCluster(strings.TrimSuffix(strings.TrimSpace(name), "/"))
		if err != nil {
			return nil, fmt.Errorf("--order: %w", err)
		}
		if slices.Contains(s.first, cluster.Name) {
			return nil, ops.Usagef("--order names cluster %s twice; give each once", cluster.Name)
		}
		s.first = append(s.first, cluster.Name)
	}
	return s, s.checkWaits(model.Map(fleet.Clusters, func(c *model.Cluster) string { return c.Name }))
}

// checkWaits refuses a soak or an approval if nothing would put these clusters in stages.
func (s *staging) checkWaits(clusters []string) error {
	if (s.request.Soak > 0 || s.request.Approve) && s.sizes == nil && s.first == nil && !s.anyConfigured(clusters) {
		return ops.Usagef("--soak and --approve act between stages; add --stages, such as --stages 1,rest, or give the clusters a stage in the config")
	}
	return nil
}

func (s *staging) anyConfigured(clusters []string) bool {
	return slices.ContainsFunc(clusters, func(cluster string) bool { return s.configured(cluster) != rest })
}

func parseSizes(text string) (sizes []int, err error) {
	if text == "" {
		return nil, nil
	}
	words := strings.Split(text, ",")
	for i, word := range words {
		size, err := strconv.Atoi(strings.TrimSpace(word))
		if strings.TrimSpace(word) == "rest" && i == len(words)-1 {
			size, err = rest, nil
		}
		if err != nil || size < 1 {
			return nil, ops.Usagef("--stages %q is not a list of stages; give the number of clusters in each, and rest last, as in 1,3,rest", text)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

func (s *staging) configured(cluster string) int { return ConfiguredStage(s.fleet.Cluster(cluster)) }

// arrange sorts the drafts into the order of their turns, gives each its stage, and tells the plan.
// Clusters with nothing to do take no place in a stage.
func (s *staging) arrange(plan *ops.Plan, drafts []*draft) error {
	var named, busy []string
	for _, d := range drafts {
		if named = model.AppendNew(named, d.pool.Cluster.Name); !d.idle() {
			busy = model.AppendNew(busy, d.pool.Cluster.Name)
		}
	}
	for _, cluster := range s.first {
		if !slices.Contains(busy, cluster) {
			plan.Warn("cluster "+cluster, "--order names it, and this job has nothing to do there, so the next cluster takes its place", "")
		}
	}
	order := s.order(named)
	slices.SortStableFunc(drafts, func(a, b *draft) int {
		return slices.Index(order, a.pool.Cluster.Name) - slices.Index(order, b.pool.Cluster.Name)
	})
	order = slices.DeleteFunc(order, func(cluster string) bool { return !slices.Contains(busy, cluster) })
	stages, err := s.cut(order)
	if err != nil || len(order) < 2 {
		return err
	}
	if err := s.checkWaits(named); err != nil {
		return err
	}
	for _, d := range drafts {
		d.part.Stage = max(slices.IndexFunc(stages, func(stage ops.Stage) bool { return slices.Contains(stage.Clusters, d.pool.Cluster.Name) }), 0)
	}
	if plan.Stages = stages; len(stages) > 1 {
		plan.StageOrder = s.describe(order)
	}
	s.warnAgainstConfig(plan)
	return nil
}

func (s *staging) order(named []string) []string {
	others := slices.DeleteFunc(slices.Clone(named), func(cluster string) bool { return slices.Contains(s.first, cluster) })
	if s.request.All || s.sizes == nil {
		slices.SortStableFunc(others, func(a, b string) int { return cmp.Compare(s.configured(a), s.configured(b)) })
	}
	return slices.Concat(s.first, others)
}

func (s *staging) cut(order []string) (stages []ops.Stage, err error) {
	for i, cluster := range order {
		last := len(stages) - 1
		switch {
		case i == 0:
		case s.sizes != nil && len(stages[last].Clusters) < s.sizes[last],
			s.sizes == nil && !slices.Contains(s.first, order[i-1]) && s.configured(order[i-1]) == s.configured(cluster):
			stages[last].Clusters = append(stages[last].Clusters, cluster)
			continue
		case len(stages) == len(s.sizes):
			return nil, ops.Usagef("--stages has no place for cluster %s; end it with rest", cluster)
		}
		stages = append(stages, ops.Stage{Clusters: []string{cluster}})
	}
	return stages, nil
}

// describe says whose the order is, and what comes between stages.
func (s *staging) describe(order []string) string {
	text := "by name"
	switch {
	case s.first != nil || s.sizes != nil && !s.request.All:
		text = "in your order"
	case s.anyConfigured(order):
		text = "in the config's order"
	}
	var between []string
	if s.request.Soak > 0 {
		between = append(between, "a soak of "+model.Short(s.request.Soak))
	}
	if s.request.Approve {
		between = append(between, "your approval")
	}
	if len(between) > 0 {
		text += ", with " + strings.Join(between, " and ") + " between"
	}
	return text
}

// warnAgainstConfig names a cluster that does not wait for one which the config puts ahead of it.
func (s *staging) warnAgainstConfig(plan *ops.Plan) {
	var started []string
	for _, stage := range plan.Stages {
		started = append(started, stage.Clusters...)
		for _, cluster := range stage.Clusters {
			if at := slices.IndexFunc(started, func(other string) bool { return s.configured(other) > s.configured(cluster) }); at >= 0 {
				plan.Warn("cluster "+started[at], "it does not wait for "+cluster+", which has an earlier stage in the config", "for the config's stages, leave out --stages and --order")
				return
			}
		}
	}
}
