package graph

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

func init() {
	directFeeds[model.FeedVersions] = func(p *Poller) readLister { return func([]*model.Pool) []directRead { return p.versionReads() } }
	directFeeds[model.FeedSupport] = func(p *Poller) readLister { return func([]*model.Pool) []directRead { return p.supportReads() } }
}

// aksClusters are the managed clusters in view.
func (p *Poller) aksClusters() (clusters []*model.AKSCluster) {
	if p.options.Clusters != nil {
		for _, cluster := range p.options.Clusters() {
			if cluster.AKS != nil {
				clusters = append(clusters, cluster.AKS)
			}
		}
	}
	return clusters
}

// versionReads asks once for each region, and once for all the clusters that AKS offers the same.
// A read is named after the version, so a cluster is read again as soon as it has been upgraded.
func (p *Poller) versionReads() (reads []directRead) {
	every := p.interval(model.FeedVersions)
	alike, regions := map[model.UpgradeKey][]*model.AKSCluster{}, map[model.Region]bool{}
	for _, cluster := range p.aksClusters() {
		alike[cluster.UpgradeKey()], regions[cluster.Region()] = append(alike[cluster.UpgradeKey()], cluster), true
	}
	for region := range regions {
		reads = append(reads, directRead{name: "the versions in " + region.Location + " of " + region.Subscription, every: every, read: func(ctx context.Context) error {
			releases, err := p.client.Releases(ctx, region)
			if err == nil {
				p.sink.AddVersions(model.VersionFacts{Releases: map[model.Region]model.Releases{region: releases}})
			}
			return err
		}})
	}
	for key, clusters := range alike {
		name := fmt.Sprintf("the upgrades of %s in %s of %s from %s", clusters[0].Name, key.Region.Location, key.Region.Subscription, key.Version)
		reads = append(reads, directRead{name: name, every: every, read: func(ctx context.Context) error { return p.readUpgrades(ctx, key, clusters) }})
	}
	return reads
}

// readUpgrades takes the answer of the first cluster that still has the version which Resource Graph shows.
func (p *Poller) readUpgrades(ctx context.Context, key model.UpgradeKey, clusters []*model.AKSCluster) (failure error) {
	for _, cluster := range clusters {
		from, upgrades, err := p.client.ClusterUpgrades(ctx, cluster.ID)
		switch class := model.ClassOf(err); {
		case class == model.FaultNotFound || class == model.FaultForbidden:
			failure = err
		case err != nil:
			return err
		case model.VersionMatches(key.Version, from):
			p.sink.AddVersions(model.VersionFacts{Upgrades: map[model.UpgradeKey][]model.Upgrade{key: upgrades}})
			return nil
		default:
			failure = fmt.Errorf("AKS has cluster %s at %s, and Resource Graph has yet to show that", cluster.Name, from)
		}
	}
	return failure
}

const supportQuery = "ContainerServiceEventResources | where type =~ 'microsoft.containerservice/managedclusters/scheduledevents'" +
	" | where tostring(properties.eventSource) =~ 'EOLNotification' | project id, details = properties.eventDetails | order by id asc"

// supportReads reads Azure's notices that support for a cluster's version is about to end.
func (p *Poller) supportReads() []directRead {
	var subscriptions []string
	for _, cluster := range p.aksClusters() {
		subscriptions = model.AppendNew(subscriptions, cluster.Region().Subscription)
	}
	if len(subscriptions) == 0 {
		return nil
	}
	name := "the end-of-support notices of " + model.Count(len(subscriptions), "subscription")
	return []directRead{{name: name, every: p.interval(model.FeedSupport), read: func(ctx context.Context) error {
		ends := map[model.ID]time.Time{}
		notices := query{supportQuery, func(page json.RawMessage, _ *interner) (model.Resources, error) {
			return model.Resources{}, decodeNotices(page, ends)
		}}
		for scope := range slices.Chunk(subscriptions, subscriptionsPerQuery) {
			reader := &queryReader{query: notices, client: p.client, sink: dropPages{p.sink}, source: model.Source{Subscriptions: scope}, rows: maxRows}
			if _, err := reader.readPages(ctx, model.Pass{}); err != nil {
				return err
			}
		}
		p.sink.AddVersions(model.VersionFacts{SupportEnds: ends})
		return nil
	}}}
}

// dropPages is the sink of a query whose rows are no resources.
type dropPages struct{ model.CloudSink }

func (dropPages) AddPage(model.Pass, model.Resources) {}
func (dropPages) SetSource(model.Source)              {}

// decodeNotices keeps the latest day for each cluster. Details may be one object or a list, and the day may have a time.
func decodeNotices(page json.RawMessage, ends map[model.ID]time.Time) error {
	type details struct{ EOLDate string }
	type notice struct {
		ID      model.ID
		Details json.RawMessage
	}
	var notices []notice
	if err := json.Unmarshal(page, &notices); err != nil {
		return armerror.Classify(err)
	}
	for _, n := range notices {
		all := make([]details, 1)
		if json.Unmarshal(n.Details, &all[0]) != nil {
			_ = json.Unmarshal(n.Details, &all) // a notice with no day leaves the calendar's
		}
		for _, d := range all {
			date, _, _ := strings.Cut(d.EOLDate, "T")
			cluster := n.ID.Parent().Key()
			if day, err := time.Parse(time.DateOnly, date); err == nil && day.After(ends[cluster]) {
				ends[cluster] = day
			}
		}
	}
	return nil
}
