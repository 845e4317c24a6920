package arm

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	maxAKSNodes    = 1000
	rollbackWindow = 7 * 24 * time.Hour
)

// scaling is a pool's size as a request would have it.
type scaling struct {
	wanted     []sizeCount
	autoscaled bool
	min, max   int
}

// updatePool serves PUT, and PATCH, which changes the count alone.
func (c *Cloud) updatePool(r *call, p *pool) (reply, *failure) {
	var body agentPool
	if f := cmp.Or(r.decodeUpdate(&body, p.agent.Properties.ETag), p.checkIdle()); f != nil {
		return reply{}, f
	}
	if r.Method == patch {
		body.Properties = poolProperties{Count: body.Properties.Count, VirtualMachinesProfile: body.Properties.VirtualMachinesProfile}
	}
	change := c.changePool
	if p.resizes(r, body.Properties) {
		change = c.changeSize
	}
	op, f := change(p, body.Properties)
	if f != nil {
		return reply{}, f
	}
	r.track(op, p.Location)
	return r.serve(http.StatusOK, p.agent)
}

// changePool checks a whole change, then applies it. What the body leaves out stays as it is.
func (c *Cloud) changePool(p *pool, body poolProperties) (*operation, *failure) {
	agent := p.agent
	scale, scaleFailure := c.readScaling(p, body)
	settings, settingsFailure := p.readUpgradeSettings(body.UpgradeSettings, scale)
	version, imageVersion, versionFailure := p.readVersions(body)
	if f := cmp.Or(p.checkUnchanged(body), checkNodeMarks(body.NodeLabels, body.NodeTaints), checkTags(body.Tags), scaleFailure, settingsFailure, versionFailure); f != nil {
		return nil, f
	}

	state := stateUpdating
	if !slices.Equal(scale.wanted, agent.wanted) {
		state = stateScaling
	}
	agent.wanted, p.Autoscaled, p.Min, p.Max = scale.wanted, scale.autoscaled, scale.min, scale.max
	agent.Properties.UpgradeSettings = settings
	if body.NodeLabels != nil {
		p.Labels = body.NodeLabels
	}
	if body.NodeTaints != nil {
		p.Taints = body.NodeTaints
	}
	if body.Tags != nil {
		p.Tags = body.Tags
	}
	if version != p.version || imageVersion != p.imageVersion {
		rollback := !newer(version, p.version)
		c.retarget(p, version, imageVersion)
		agent.Properties.OrchestratorVersion = cmp.Or(body.OrchestratorVersion, version)
		if rollback {
			agent.recent = nil // One step only.
		}
	}
	if agent.rolling {
		state = stateUpgrading
	}
	op := c.reconcile(p, "PutAgentPool", state)
	if p.Autoscaled {
		c.enforceMinimum(p)
	}
	return op, nil
}

func (p *pool) checkUnchanged(body poolProperties) *failure {
	var property string
	switch had := p.agent.properties(); {
	case !matchesIfSet(body.VMSize, had.VMSize):
		property = "vmSize"
	case !matchesIfSet(body.Type, had.Type):
		property = "type"
	case !matchesIfSet(body.ScaleSetPriority, cmp.Or(had.ScaleSetPriority, "Regular")):
		property = "scaleSetPriority"
	case body.AvailabilityZones != nil && !slices.Equal(body.AvailabilityZones, had.AvailabilityZones):
		property = "availabilityZones"
	case body.MaxPods != 0 && body.MaxPods != had.MaxPods:
		property = "maxPods"
	default:
		return nil
	}
	return badRequest("PropertyChangeNotAllowed", "Changing property 'properties.%s' is not allowed.", property)
}

func checkNodeMarks(labels map[string]string, taints []string) *failure {
	for key := range labels {
		if strings.HasPrefix(key, aksLabel) {
			return invalidParameter("Node label key %s is invalid: the prefix %s is reserved.", key, aksLabel)
		}
	}
	if err := scenario.CheckLabels(labels); err != nil {
		return invalidParameter("Invalid node %v.", err)
	}
	for _, taint := range taints {
		if _, err := scenario.ParseTaint(taint); err != nil {
			return invalidParameter("Invalid node taint: %v.", err)
		}
	}
	return nil
}

func (c *Cloud) readScaling(p *pool, body poolProperties) (scaling, *failure) {
	s := scaling{slices.Clone(p.agent.wanted), p.Autoscaled, p.Min, p.Max}
	switch scale := body.VirtualMachinesProfile.Scale; {
	case p.Kind == scenario.AKSScaleSet:
		s.autoscaled, s.min, s.max = *cmp.Or(body.EnableAutoScaling, &s.autoscaled), *cmp.Or(body.MinCount, &s.min), *cmp.Or(body.MaxCount, &s.max)
		if body.Count != nil && !s.autoscaled { // The autoscaler alone moves the count of its pools.
			s.wanted[0].Count = *body.Count
		}
	case body.Count != nil:
		return s, invalidParameter("count cannot be set on a VirtualMachines pool; use virtualMachinesProfile.")
	case len(scale.Autoscale) > 0:
		s.autoscaled, s.min, s.max = true, scale.Autoscale[0].MinCount, scale.Autoscale[0].MaxCount
	case len(scale.Manual) > 0:
		s.autoscaled, s.wanted = false, scale.Manual
	}
	if s.autoscaled {
		if s.min < 0 || s.min > s.max || s.max > maxAKSNodes {
			return s, invalidParameter("minCount %d and maxCount %d must be in order, from 0 to %d.", s.min, s.max, maxAKSNodes)
		}
		s.wanted[0].Count = min(s.wanted[0].Count, s.max)
	}

	total := 0
	for i, w := range s.wanted {
		known, found := c.sizes[strings.ToLower(w.Size)]
		if !found {
			return s, sizeNotSupported(w.Size, p.Location)
		}
		s.wanted[i].Size = known.name
		total += w.Count
		if w.Count < 0 || total > maxAKSNodes {
			return s, invalidParameter("The node count must be from 0 to %d.", maxAKSNodes)
		}
		if more := w.Count - len(p.members(known.name)); more > 0 {
			if f := c.checkRoom(p, known, more); f != nil {
				return s, f
			}
		}
	}
	if p.System && total == 0 {
		return s, invalidParameter("A System pool must have at least 1 node.")
	}
	return s, nil
}

func sizeNotSupported(name, location string) *failure {
	return badRequest("VMSizeNotSupported", "Virtual Machine size: '%s' is not supported for subscription in location '%s'.", name, location)
}

var numberOrPercent = regexp.MustCompile(`^(\d{1,4}|(100|\d{1,2})%)$`)

// nodesOf turns a number or a percentage into nodes, rounding up as AKS does for every setting.
func nodesOf(setting string, total int) int {
	digits, percent := strings.CutSuffix(setting, "%")
	n, _ := strconv.Atoi(digits) // Unset is zero.
	if percent {
		return (n*total + 99) / 100
	}
	return n
}

func (p *pool) readUpgradeSettings(body *UpgradeSettings, scale scaling) (*UpgradeSettings, *failure) {
	had := p.agent.Properties.UpgradeSettings
	s := *cmp.Or(body, had)
	// Once set, these two cannot be unset.
	s.DrainTimeoutInMinutes = cmp.Or(s.DrainTimeoutInMinutes, had.DrainTimeoutInMinutes)
	s.UndrainableNodeBehavior = cmp.Or(s.UndrainableNodeBehavior, had.UndrainableNodeBehavior)
	if p.Spot && (s.MaxSurge != "" || s.MaxUnavailable != "") {
		return nil, invalidParameter("Spot pools can't set max surge or max unavailable.")
	}
	if !p.Spot {
		s.MaxSurge, s.MaxUnavailable = cmp.Or(s.MaxSurge, "10%"), cmp.Or(s.MaxUnavailable, "0")
	}
	for _, setting := range []string{s.MaxSurge, s.MaxUnavailable, s.MaxBlockedNodes} {
		if setting != "" && !numberOrPercent.MatchString(setting) {
			return nil, invalidParameter("The upgrade setting '%s' is neither a whole number nor a percentage up to 100%%.", setting)
		}
	}
	count := (&agentPool{wanted: scale.wanted}).count()
	surge, unavailable := nodesOf(s.MaxSurge, max(count, 1)), nodesOf(s.MaxUnavailable, max(count, 1))
	var reason string
	switch {
	case !p.Spot && surge == 0 && unavailable == 0:
		reason = "maxSurge and maxUnavailable cannot both be 0"
	case p.System && unavailable > 0:
		reason = "maxUnavailable cannot be set on a System pool"
	case s != *had && count+surge > maxAKSNodes:
		reason = "the node count plus maxSurge cannot be over 1000"
	case s.DrainTimeoutInMinutes != 0 && (s.DrainTimeoutInMinutes < 5 || s.DrainTimeoutInMinutes > 1440):
		reason = "drainTimeoutInMinutes must be from 5 to 1440"
	case s.NodeSoakDurationInMinutes < 0 || s.NodeSoakDurationInMinutes > 30:
		reason = "nodeSoakDurationInMinutes must be from 0 to 30"
	case !slices.Contains([]string{"", "Schedule", "Cordon"}, s.UndrainableNodeBehavior):
		reason = "undrainableNodeBehavior must be Schedule or Cordon"
	case s.MaxBlockedNodes != "" && (s.UndrainableNodeBehavior != "Cordon" || nodesOf(s.MaxBlockedNodes, count) < surge):
		reason = "maxBlockedNodes needs the Cordon behavior, and cannot be below maxSurge"
	default:
		return &s, nil
	}
	return nil, invalidParameter("The upgrade settings are invalid: %s.", reason)
}

// readVersions returns the Kubernetes and image versions that a PUT leads to.
func (p *pool) readVersions(body poolProperties) (version, imageVersion string, f *failure) {
	version, imageVersion = p.version, cmp.Or(strings.TrimPrefix(body.NodeImageVersion, aksImagePrefix), p.imageVersion)
	if asked := body.OrchestratorVersion; asked != "" && asked != minorOf(p.version) && asked != p.version {
		if version, f = p.cluster.nodeVersion(asked); f != nil {
			return "", "", f
		}
	}
	switch {
	case newer(version, p.version):
		return version, p.image.latest(), nil
	case version == p.version && imageVersion == p.imageVersion:
		return version, imageVersion, nil
	case p.cluster.doc.Properties.AutoUpgradeProfile["upgradeChannel"] != "none":
		return "", "", badRequest("OperationNotAllowed", "A rollback is not allowed while the Kubernetes auto-upgrade channel is on.")
	}
	for _, used := range p.agent.recent {
		if minorOf(used.OrchestratorVersion) == minorOf(version) && used.NodeImageVersion == aksImagePrefix+imageVersion && time.Since(used.Timestamp) <= rollbackWindow {
			if p.cluster.AutoUpgrade { // Under a node OS channel only the version goes back.
				imageVersion = p.imageVersion
			}
			return used.OrchestratorVersion, imageVersion, nil
		}
	}
	return "", "", invalidParameter("Kubernetes %s with node image %s is not among the versions that pool %s used in the last 7 days.", version, aksImagePrefix+imageVersion, p.Name)
}
