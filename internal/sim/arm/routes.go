package arm

import (
	"net/http"
	"strings"
)

type handler func(*Cloud, *call) (reply, *failure)

type route struct {
	method   string
	pattern  []string // Lower-cased segments: * is any one, and a leading ** any scope.
	versions []string
	handle   handler
	limits   []*limit
	unlocked bool // The handler runs without the cloud's lock.
}

// The api-versions served: those that current SDKs and the Azure CLI send.
var (
	resourcesVersions     = []string{"2021-04-01", "2022-09-01", "2024-11-01", "2025-04-01"}
	subscriptionsVersions = []string{"2020-01-01", "2022-12-01"}
	graphVersions         = []string{"2021-03-01", "2022-10-01", "2024-04-01"}
	lockVersions          = []string{"2016-09-01", "2020-05-01"}
	permissionVersions    = []string{"2022-04-01"}
	computeVersions       = []string{"2024-07-01", "2024-11-01", "2025-04-01", "2026-04-01"}
	diskVersions          = []string{"2024-03-02", "2025-01-02", "2026-03-02"}
	galleryVersions       = []string{"2023-07-03", "2024-03-03", "2026-03-03"}
	skuVersions           = []string{"2019-04-01", "2021-07-01"}
	networkVersions       = []string{"2022-01-01", "2023-11-01", "2024-05-01", "2024-07-01", "2025-03-01", "2025-05-01"}
	instanceNICVersions   = []string{"2018-10-01"}
	aksPreviewVersions    = []string{olderAKSPreview, "2026-08-02-preview"}
	aksVersions           = append([]string{"2025-03-01", "2026-04-01"}, aksPreviewVersions...)
)

const (
	graphPath = "/providers/Microsoft.ResourceGraph/resources"

	atSubscription = "/subscriptions/*"
	atGroup        = atSubscription + "/resourceGroups/*"
	atCompute      = atSubscription + "/providers/Microsoft.Compute"
	atRegion       = atCompute + "/locations/*"
	atVM           = atGroup + "/providers/" + typeVM + "/*"
	atScaleSet     = atGroup + "/providers/" + typeScaleSet + "/*"
	atInstance     = atScaleSet + "/virtualMachines/*"
	atDisk         = atGroup + "/providers/" + typeDisk + "/*"
	atNIC          = atGroup + "/providers/" + typeNIC + "/*"
	atPublicIP     = atGroup + "/providers/" + typePublicIP + "/*"
	atVNet         = atGroup + "/providers/" + typeVNet + "/*"
	atCluster      = atGroup + "/providers/" + typeCluster + "/*"
	atAgentPool    = atCluster + "/agentPools/*"
)

const (
	get   = http.MethodGet
	put   = http.MethodPut
	patch = http.MethodPatch
	post  = http.MethodPost
	del   = http.MethodDelete
)

func on(method, pattern string, versions []string, handle handler, limits ...*limit) *route {
	return &route{method: method, pattern: strings.Split(strings.ToLower(pattern), "/"), versions: versions, handle: handle, limits: limits}
}

func (r *route) withoutLock() *route {
	r.unlocked = true
	return r
}

var routes = []*route{
	on(post, graphPath, graphVersions, (*Cloud).queryGraph, graphQuota).withoutLock(),
	on(get, "/subscriptions", subscriptionsVersions, (*Cloud).listSubscriptions),
	on(get, atSubscription, subscriptionsVersions, (*Cloud).getSubscription),
	on(get, atGroup, resourcesVersions, (*Cloud).getGroup),
	on(get, atSubscription+"/resources", resourcesVersions, (*Cloud).listGeneric),
	on(get, atGroup+"/resources", resourcesVersions, (*Cloud).listGeneric),
	on(get, "**/providers/"+typeLock, lockVersions, (*Cloud).listLocks),
	on(get, "**/providers/Microsoft.Authorization/permissions", permissionVersions, (*Cloud).listPermissions),
	on(get, atSubscription+"/providers/Microsoft.Insights/eventtypes/management/values", []string{"2015-04-01"}, (*Cloud).listActivity),
	on(get, "**/providers/Microsoft.Resources/changes", []string{"2022-05-01"}, (*Cloud).listChanges),

	on(get, atCompute+"/virtualMachines", computeVersions, (*Cloud).listVMs, vmList),
	on(get, parent(atVM, 1), computeVersions, (*Cloud).listVMs, vmList),
	on(get, atVM, computeVersions, (*Cloud).get, vmGet...),
	on(get, atVM+"/instanceView", computeVersions, (*Cloud).getInstanceView, vmGet...),
	on(put, atVM, computeVersions, (*Cloud).putVM, vmCreate...),
	on(patch, atVM, computeVersions, (*Cloud).patchVM, vmUpdate...),
	on(del, atVM, computeVersions, (*Cloud).deleteVM, vmDelete...),
	on(post, atVM+"/restart", computeVersions, vmAction(restart), vmUpdate...),
	on(post, atVM+"/reimage", computeVersions, vmAction(reimage), vmUpdate...),
	on(post, atVM+"/redeploy", computeVersions, vmAction(redeploy), vmUpdate...),
	on(get, atVM+"/extensions", computeVersions, (*Cloud).listChildren, vmGet...),
	on(get, atVM+"/extensions/*", computeVersions, (*Cloud).get, vmGet...),
	on(patch, atVM+"/extensions/*", computeVersions, (*Cloud).patchTags, vmUpdate...),

	on(get, atCompute+"/virtualMachineScaleSets", computeVersions, (*Cloud).list, scaleSetList),
	on(get, parent(atScaleSet, 1), computeVersions, (*Cloud).list, scaleSetList),
	on(get, atScaleSet, computeVersions, (*Cloud).get, scaleSetGet...),
	on(put, atScaleSet, computeVersions, (*Cloud).updateScaleSet, scaleSetUpdate...),
	on(patch, atScaleSet, computeVersions, (*Cloud).updateScaleSet, scaleSetUpdate...),
	on(post, atScaleSet+"/delete", computeVersions, (*Cloud).deleteInstances, scaleSetDeleteVMs...),
	on(get, parent(atInstance, 1), computeVersions, (*Cloud).listInstances, instanceList...),
	on(get, atInstance, computeVersions, (*Cloud).get, instanceGet...),
	on(get, atInstance+"/instanceView", computeVersions, (*Cloud).getInstanceView, instanceGet...),
	on(put, atInstance, computeVersions, (*Cloud).putInstance, instanceUpdate...),
	on(del, atInstance, computeVersions, (*Cloud).deleteVM, instanceDelete...),
	on(post, atInstance+"/restart", computeVersions, vmAction(restart), instanceUpdate...),
	on(post, atInstance+"/reimage", computeVersions, vmAction(reimage), instanceUpdate...),
	on(post, atInstance+"/redeploy", computeVersions, vmAction(redeploy), instanceUpdate...),
	on(get, atScaleSet+"/networkInterfaces", instanceNICVersions, (*Cloud).listInstanceNICs, networkReads),
	on(get, atInstance+"/networkInterfaces", instanceNICVersions, (*Cloud).listInstanceNICs, networkReads),
	on(get, atInstance+"/networkInterfaces/*", instanceNICVersions, (*Cloud).get, networkReads),

	on(get, atCompute+"/disks", diskVersions, (*Cloud).list),
	on(get, parent(atDisk, 1), diskVersions, (*Cloud).list),
	on(get, atDisk, diskVersions, (*Cloud).get),
	on(patch, atDisk, diskVersions, (*Cloud).patchTags),
	on(del, atDisk, diskVersions, (*Cloud).deleteDisk),

	on(get, atCompute+"/skus", skuVersions, (*Cloud).listSKUs),
	on(get, atRegion+"/usages", computeVersions, (*Cloud).listUsages),
	on(get, atRegion+"/operations/*", nil, (*Cloud).pollOperation, computePoll...),
	on(get, atGroup+"/providers/Microsoft.Compute/galleries/*/images/*/versions", galleryVersions, (*Cloud).getImageVersions),
	on(get, atGroup+"/providers/Microsoft.Compute/galleries/*/images/*/versions/*", galleryVersions, (*Cloud).getImageVersions),
	on(get, atRegion+"/communityGalleries/*/images/*/versions", galleryVersions, (*Cloud).getImageVersions),
	on(get, atRegion+"/communityGalleries/*/images/*/versions/*", galleryVersions, (*Cloud).getImageVersions),
	on(get, atRegion+"/publishers/*/artifacttypes/vmimage/offers/*/skus/*/versions", computeVersions, (*Cloud).getImageVersions),
	on(get, atRegion+"/publishers/*/artifacttypes/vmimage/offers/*/skus/*/versions/*", computeVersions, (*Cloud).getImageVersions),

	on(get, atSubscription+"/providers/"+typeNIC, networkVersions, (*Cloud).list, networkReads),
	on(get, parent(atNIC, 1), networkVersions, (*Cloud).list, networkReads),
	on(get, atNIC, networkVersions, (*Cloud).get, networkReads),
	on(put, atNIC, networkVersions, (*Cloud).putNIC, networkWrites),
	on(patch, atNIC, networkVersions, (*Cloud).patchTags, networkWrites),
	on(del, atNIC, networkVersions, (*Cloud).deleteNIC, networkWrites),
	on(get, atSubscription+"/providers/"+typePublicIP, networkVersions, (*Cloud).list, networkReads),
	on(get, parent(atPublicIP, 1), networkVersions, (*Cloud).list, networkReads),
	on(get, atPublicIP, networkVersions, (*Cloud).get, networkReads),
	on(put, atPublicIP, networkVersions, (*Cloud).putPublicIP, networkWrites),
	on(patch, atPublicIP, networkVersions, (*Cloud).patchTags, networkWrites),
	on(del, atPublicIP, networkVersions, (*Cloud).deletePublicIP, networkWrites),
	on(get, atSubscription+"/providers/"+typeVNet, networkVersions, (*Cloud).list, networkReads),
	on(get, parent(atVNet, 1), networkVersions, (*Cloud).list, networkReads),
	on(get, atVNet, networkVersions, (*Cloud).get, networkReads),
	on(get, atVNet+"/usages", networkVersions, (*Cloud).listSubnetUsages, networkReads),
	on(get, atVNet+"/subnets/*", networkVersions, (*Cloud).getSubnet, networkReads),
	on(get, atSubscription+"/providers/Microsoft.Network/locations/*/operations/*", nil, (*Cloud).pollOperation, networkReads),
	on(get, atSubscription+"/providers/Microsoft.Network/locations/*/operationResults/*", nil, (*Cloud).pollOperation, networkReads),

	on(get, atSubscription+"/providers/"+typeCluster, aksVersions, (*Cloud).list, aksListClusters),
	on(get, parent(atCluster, 1), aksVersions, (*Cloud).list, aksListClustersInGroup),
	on(get, atCluster, aksVersions, (*Cloud).get, aksGetCluster),
	on(put, atCluster, aksVersions, inCluster(0, (*Cloud).putCluster), aksPutCluster),
	on(post, atCluster+"/abort", aksVersions, inCluster(1, (*Cloud).abortCluster), aksOther),
	on(get, atCluster+"/upgradeProfiles/default", aksVersions, inCluster(2, (*Cloud).getClusterUpgradeProfile), aksOther),
	on(post, atCluster+"/generateUpgradeInsights", aksPreviewVersions[1:], inCluster(1, (*Cloud).generateInsights), aksOther),
	on(get, atSubscription+"/providers/Microsoft.ContainerService/locations/*/kubernetesVersions", aksVersions, (*Cloud).listKubernetesVersions, aksOther),
	on(post, atCluster+"/listClusterUserCredential", aksVersions, (*Cloud).listUserCredential, aksOther),
	on(get, atCluster+"/maintenanceConfigurations", aksVersions, (*Cloud).listChildren, aksOther),
	on(get, atCluster+"/maintenanceConfigurations/*", aksVersions, (*Cloud).get, aksOther),
	on(get, parent(atAgentPool, 1), aksVersions, (*Cloud).listChildren, aksOther),
	on(get, atAgentPool, aksVersions, (*Cloud).get, aksOther),
	on(put, atAgentPool, aksVersions, (*Cloud).putPool, aksPutPool),
	on(del, atAgentPool, aksVersions, (*Cloud).deletePool, aksOther),
	on(patch, atAgentPool, aksPreviewVersions, inPool(0, (*Cloud).updatePool), aksOther),
	on(post, atAgentPool+"/deleteMachines", aksVersions, inPool(1, (*Cloud).deleteMachines), aksOther),
	on(post, atAgentPool+"/upgradeNodeImageVersion", aksVersions, inPool(1, (*Cloud).upgradeNodeImage), aksOther),
	on(post, atAgentPool+"/abort", aksVersions, inPool(1, (*Cloud).abort), aksOther),
	on(get, atAgentPool+"/upgradeProfiles/default", aksVersions, inPool(2, (*Cloud).getUpgradeProfile), aksOther),
	on(get, atAgentPool+"/operations", aksPreviewVersions, inPool(1, (*Cloud).listPoolOperations), aksPoll),
	on(get, atAgentPool+"/operations/*", aksPreviewVersions, inPool(2, (*Cloud).getPoolOperation), aksPoll),
	on(get, atAgentPool+"/machines", aksVersions, inPool(1, (*Cloud).listMachines), aksOther),
	on(get, atAgentPool+"/machines/*", aksVersions, inPool(2, (*Cloud).getMachine), aksOther),
	on(put, atAgentPool+"/machines/*", aksPreviewVersions, inPool(2, (*Cloud).putMachine), aksOther),
	on(get, atSubscription+"/providers/Microsoft.ContainerService/locations/*/operations/*", nil, (*Cloud).pollOperation, aksPoll),
	on(get, atSubscription+"/providers/Microsoft.ContainerService/locations/*/operationresults/*", nil, (*Cloud).pollOperation, aksPoll),
}

func matchRoute(method, key string) *route {
	segments := strings.Split(key, "/")
	for _, r := range routes {
		if r.method == method && r.matches(segments) {
			return r
		}
	}
	return nil
}

func (r *route) matches(segments []string) bool {
	pattern := r.pattern
	if pattern[0] == "**" && len(segments) > len(pattern) {
		pattern = pattern[1:]
		segments = segments[len(segments)-len(pattern):]
	}
	if len(pattern) != len(segments) {
		return false
	}
	for i, want := range pattern {
		if want != segments[i] && (want != "*" || segments[i] == "") {
			return false
		}
	}
	return true
}

// documentRoute serves the types that only a scenario's documents bring in.
func (c *Cloud) documentRoute(r *call) *route {
	if c.byKind[r.kind] == nil || r.name == "" {
		return nil
	}
	_, isGeneric := c.resources[r.key].(*generic)
	switch {
	case r.Method == get:
		return &route{handle: (*Cloud).get}
	case r.Method == del && (isGeneric || c.resources[r.key] == nil):
		return &route{handle: (*Cloud).deleteGeneric}
	}
	return nil
}
