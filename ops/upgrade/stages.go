package upgrade

import (
	"math"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/ops"
)

// stages holds how many clusters each stage takes.
type stages []int

const rest = math.MaxInt

func parseStages(text string) (stages, error) {
	if text == "" {
		return stages{rest}, nil
	}
	var sizes stages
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

// assign gives each pool its stage. Clusters with nothing to do take no place in one.
func (s stages) assign(drafts []*draft) error {
	stageOf := map[string]int{}
	stage, taken := 0, 0
	for _, d := range drafts {
		if d.idle() {
			continue
		}
		cluster := d.pool.Cluster.Name
		if _, placed := stageOf[cluster]; !placed {
			if taken == s[stage] {
				stage, taken = stage+1, 0
			}
			if stage == len(s) {
				return ops.Usagef("--stages has no place for cluster %s; end it with rest", cluster)
			}
			stageOf[cluster] = stage
			taken++
		}
		d.part.Stage = stageOf[cluster]
	}
	return nil
}
