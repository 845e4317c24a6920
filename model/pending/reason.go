package pending

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// obstacle is what a clause of the scheduler's message says of some nodes. The most telling come first.
type obstacle int

const (
	unknownText obstacle = iota
	claimUnbound
	noRoom
	volumeElsewhere
	cordoned
	notSelected // by the pod's selector or tolerations
)

// clauses are the scheduler's words, as far as versions agree on them.
var clauses = []struct {
	words    string
	obstacle obstacle
}{
	{"Insufficient ", noRoom},
	{"Too many pods", noRoom},
	{"didn't have free ports", noRoom},
	{"exceed max volume count", noRoom},
	{"anti-affinity rules", noRoom},
	{"(missing required label)", notSelected},
	{"topology spread constraints", noRoom},
	{"volume node affinity conflict", volumeElsewhere},
	{"didn't match PersistentVolume's node affinity", volumeElsewhere},
	{"no available volume zone", volumeElsewhere},
	{"unbound immediate PersistentVolumeClaims", claimUnbound},
	{"were unschedulable", cordoned},
	{"didn't match Pod's node affinity/selector", notSelected},
	{"untolerated taint", notSelected},
	{"no nodes available to schedule pods", notSelected},
}

func obstacleOf(clause string) obstacle {
	for _, known := range clauses {
		if strings.Contains(clause, known.words) {
			return known.obstacle
		}
	}
	return unknownText
}

// reason is the scheduler's message without its counts of nodes, which differ from one try to the next.
type reason struct {
	text string
	// gist is its most telling clauses. The others come and go as unrelated nodes are cordoned or tainted.
	gist      string
	obstacles []obstacle
}

func (r reason) has(o obstacle) bool { return slices.Contains(r.obstacles, o) }

var (
	// fitError captures the verdicts of the scheduler's filters. What follows them is about preemption and devices.
	fitError    = regexp.MustCompile(`(?s)^0/\d+ nodes are available: (.*?)\.?(?: (?:no new claims to deallocate|preemption:).*)?$`)
	clauseStart = regexp.MustCompile(`(?:^|, )\d+ `)
)

func reasonOf(pod *model.PendingPod) reason {
	if pod.Reason == "" && pod.Message == "" {
		text := "not tried yet by " + cmp.Or(pod.Scheduler, "the scheduler")
		return reason{text: text, gist: text}
	}
	match := fitError.FindStringSubmatch(pod.Message)
	if match == nil {
		text := cmp.Or(pod.Message, pod.Reason)
		return reason{text, text, []obstacle{obstacleOf(text)}}
	}
	parts := slices.DeleteFunc(clauseStart.Split(match[1], -1), func(part string) bool { return part == "" })
	slices.SortFunc(parts, func(a, b string) int { return cmp.Or(cmp.Compare(obstacleOf(a), obstacleOf(b)), strings.Compare(a, b)) })
	gist := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return obstacleOf(part) != obstacleOf(parts[0]) })
	return reason{cmp.Or(strings.Join(parts, ", "), pod.Message), strings.Join(gist, ", "), model.Map(parts, obstacleOf)}
}
