package ratelimit

import (
	"net/http"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// GraphPath takes every Resource Graph query, as a POST.
const GraphPath = "/providers/Microsoft.ResourceGraph/resources"

// Azure's documented limits. Those of Compute apply per region too; we count a
// subscription's regions together, since a resource's URL does not give its region.
var (
	armReads   = limit{"arm-reads", 250, 25, time.Second}
	armWrites  = limit{"arm-writes", 200, 10, time.Second}
	armDeletes = limit{"arm-deletes", 200, 10, time.Second}

	// The clouds other than the public one count by the hour.
	hourlyReads   = limit{"arm-reads", 12000, 0, time.Hour}
	hourlyWrites  = limit{"arm-writes", 1200, 0, time.Hour}
	hourlyDeletes = limit{"arm-deletes", 15000, 0, time.Hour}

	networkReads  = limit{"network-reads", 10000, 0, 5 * time.Minute}
	networkWrites = limit{"network-writes", 1000, 0, 5 * time.Minute}

	aksPut        = limit{"aks-put", 20, 1, time.Minute}
	aksCluster    = limit{"aks-get-cluster", 60, 1, time.Second}
	aksClusters   = limit{"aks-list-clusters", 500, 1, time.Second}
	aksOperations = limit{"aks-operations", 200, 2, time.Second}
	aksOther      = limit{"aks-other", 60, 1, time.Second}

	// A user has 15 queries in 5 seconds, and half are left to their other tools.
	graphQueries = limit{"graph", 7, 0, 5 * time.Second}
)

// computeLimit gives the refill a minute, for a subscription and for one
// resource. Each bucket holds three minutes' worth.
type computeLimit struct {
	name                   string
	subscription, resource int
}

func computeLimitOf(method string, path []string, firstPage bool) computeLimit {
	kind, read := path[0], method == http.MethodGet
	switch {
	case kind == "locations" && len(path) > 2 && (path[2] == "operations" || path[2] == "diskoperations"):
		return computeLimit{"compute-operations", 5000, 15}
	case kind == "virtualmachines" && len(path) == 1:
		return computeLimit{"compute-list-vms", 300, 0}
	case kind == "virtualmachinescalesets" && read && len(path) == 2:
		return computeLimit{"compute-get-scaleset", 800, 12}
	case kind == "virtualmachinescalesets" && read && len(path) == 3 && firstPage:
		// A scale set has 10, and half are left to the autoscaler and the cloud provider.
		return computeLimit{"compute-list-scaleset", 360, 5}
	case kind == "virtualmachinescalesets" && read && len(path) <= 3:
		return computeLimit{"compute-list-scaleset", 360, 0}
	case kind != "virtualmachines" && kind != "virtualmachinescalesets":
		return computeLimit{}
	case read:
		return computeLimit{"compute-get-vm", 8000, 12}
	case kind == "virtualmachinescalesets":
		return computeLimit{"compute-scaleset-" + strings.ToLower(method), 500, 4}
	}
	return computeLimit{"compute-vm-" + strings.ToLower(method), 500, 4}
}

// Route names the buckets that a request counts against. A limit without a name does not apply.
type Route struct {
	subscription string
	path         string
	arm          limit
	provider     limit // per subscription
	resource     limit // per path
}

// Route finds the buckets of a request by its method and URL.
func (l *Limiter) Route(request *http.Request) Route {
	path := strings.ToLower(request.URL.Path)
	if strings.EqualFold(path, GraphPath) {
		return Route{provider: graphQueries}
	}
	r := Route{subscription: model.ID(path).Subscription(), path: path, arm: l.armLimit(request.Method)}
	at := strings.LastIndex(path, "/providers/")
	if at < 0 {
		return r
	}
	provider, rest, _ := strings.Cut(path[at+len("/providers/"):], "/")
	segments, read := strings.Split(rest, "/"), request.Method == http.MethodGet
	switch {
	case provider == "microsoft.network" && read:
		r.provider = networkReads
	case provider == "microsoft.network":
		r.provider = networkWrites
	case provider == "microsoft.compute":
		firstPage := !strings.Contains(strings.ToLower(request.URL.RawQuery), "skiptoken")
		compute := computeLimitOf(request.Method, segments, firstPage)
		if compute.subscription > 0 {
			r.provider = limit{compute.name, 3 * compute.subscription, compute.subscription, time.Minute}
		}
		if compute.resource > 0 {
			r.resource = limit{compute.name, 3 * compute.resource, compute.resource, time.Minute}
		}
	case provider != "microsoft.containerservice":
	case segments[0] == "locations" && !strings.HasSuffix(rest, "/kubernetesversions"):
		r.provider = aksOperations
	case read && len(segments) == 1:
		r.provider = aksClusters
	case read && len(segments) == 2:
		r.resource = aksCluster
	case request.Method == http.MethodPut && len(segments) <= 4:
		r.resource = aksPut
	default:
		r.provider = aksOther
	}
	return r
}

func (l *Limiter) armLimit(method string) limit {
	reads, writes, deletes := armReads, armWrites, armDeletes
	if l.hourly {
		reads, writes, deletes = hourlyReads, hourlyWrites, hourlyDeletes
	}
	switch method {
	case http.MethodGet:
		return reads
	case http.MethodDelete:
		return deletes
	}
	return writes
}
