// Package metrics serves what fleettui sees and does to Prometheus.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Metrics counts the events of one process.
type Metrics struct {
	started, failed, throttles *prometheus.CounterVec
}

// New returns counters that are all at zero.
func New() *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	offering := []string{"cluster", "pool", "size", "region", "zone", "capacity_type"}
	return &Metrics{
		started:   counter("fleettui_creates_started_total", "Machines that this process has asked Azure for. capacity_type is spot or on-demand.", offering...),
		failed:    counter("fleettui_creates_failed_total", "Creates that failed, by the phase (request, provision or join) and Azure's error code.", append(offering, "phase", "code")...),
		throttles: counter("fleettui_azure_throttles_total", "Replies of 429 from Azure.", "bucket"),
	}
}

func offeringLabels(pool model.PoolRef, offering model.Offering) []string {
	capacityType := "on-demand"
	if offering.Spot {
		capacityType = "spot"
	}
	return []string{pool.Cluster.Name, pool.Name, offering.Size, offering.Region, offering.Zone, capacityType}
}

// CreateStarted implements ops.Metrics.
func (m *Metrics) CreateStarted(pool model.PoolRef, offering model.Offering) {
	m.started.WithLabelValues(clean(offeringLabels(pool, offering))...).Inc()
}

// CreateFailed implements ops.Metrics.
func (m *Metrics) CreateFailed(pool model.PoolRef, offering model.Offering, phase, code string) {
	m.failed.WithLabelValues(clean(append(offeringLabels(pool, offering), phase, code))...).Inc()
}

// Throttled counts a 429.
func (m *Metrics) Throttled(bucket string) { m.throttles.WithLabelValues(model.Clean(bucket)).Inc() }

// clean also mends invalid UTF-8, on which the client library would panic.
func clean(labels []string) []string {
	for i, label := range labels {
		labels[i] = model.Clean(label)
	}
	return labels
}

// Handler serves the counters at /metrics, with the state of the fleet and its jobs at each scrape.
func (m *Metrics) Handler(snapshot func() *model.Snapshot, jobs func() ops.Listing) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		registry := prometheus.NewRegistry()
		registry.MustRegister(m.started, m.failed, m.throttles, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		registerFleet(registry, snapshot())
		registerJobs(registry, jobs())
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
	return mux
}

// gauge registers a gauge and returns the function that adds to it.
func gauge(registry *prometheus.Registry, name, help string, labels ...string) func(value float64, labels ...string) {
	vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	registry.MustRegister(vector)
	return func(value float64, labels ...string) { vector.WithLabelValues(clean(labels)...).Add(value) }
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func registerFleet(registry *prometheus.Registry, snapshot *model.Snapshot) {
	machines := gauge(registry, "fleettui_machines", "Machines by phase.", "cluster", "pool", "phase")
	outdated := gauge(registry, "fleettui_machines_outdated", "Machines that an upgrade would replace.", "cluster", "pool")
	for _, pool := range snapshot.Pools() {
		if total := pool.OutdatedTotal(); total.Lacks == 0 || total.Sum > 0 { // no sample is better than a false 0
			outdated(float64(total.Sum), pool.Cluster.Name, pool.Name)
		}
		for _, machine := range pool.Machines {
			machines(1, pool.Cluster.Name, pool.Name, string(machine.Phase))
		}
	}
	orphans := gauge(registry, "fleettui_orphans", "Candidates for a sweep, by verdict.", "cluster", "kind", "verdict")
	for _, orphan := range snapshot.Orphans {
		orphans(1, orphan.Cluster, string(orphan.Kind), string(orphan.Verdict))
	}
	up := gauge(registry, "fleettui_source_up", "1 while a source of data, such as azure/vms or prod/nodes, is live.", "source")
	for _, source := range snapshot.Sources {
		up(oneIf(source.State == model.SourceLive), source.Name())
	}
}

func registerJobs(registry *prometheus.Registry, listing ops.Listing) {
	jobs := gauge(registry, "fleettui_jobs", "Jobs in the state folder, those of other processes too, by state.", "kind", "state")
	frozen := gauge(registry, "fleettui_jobs_frozen", "Running jobs that send no write until a cluster, a login or a pool recovers.")
	blocked := gauge(registry, "fleettui_jobs_blocked", "Running jobs that may need a person: frozen, awaiting approval, or held by a PDB.")
	frozen(0)
	blocked(0)
	for _, job := range listing.Jobs {
		jobs(1, string(job.Kind), string(job.State))
		if job.State == ops.StateRunning {
			frozen(oneIf(job.Progress.Frozen() != ""))
			blocked(oneIf(job.Progress.Blocked()))
		}
	}
}
