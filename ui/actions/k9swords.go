package actions

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// k9sSynonyms are k9s's other words for what the console has too.
var k9sSynonyms = map[string]string{
	"context": "fleet", "contexts": "fleet", "h": "help", "?": "help", "a": "aliases", "qa": "quit",
	"poddisruptionbudget": "pdb", "poddisruptionbudgets": "pdb",
}

// k9sWords are the short names of Kubernetes resources, and k9s's own commands, that have no view here.
var k9sWords = strings.Fields(`
	cj cm cr crb crd crds cs csr deploy dp ds ep ev hpa ing ip limits netpol ns pc pv pvc quotas rb rc ro rs sa sc sec sts svc
	bench can chart charts cow d dir dirs grp helm hm hz ls pf popeye pu sd usr wk x xr xray`)

// k9sNouns are the same by their whole names, which k9s takes in the singular and the plural.
var k9sNouns = strings.Fields(`
	apiservice benchmark certificatesigningrequest clusterrole clusterrolebinding componentstatus configmap container controllerrevision
	cronjob csidriver csinode customresourcedefinition daemonset deployment endpoint endpointslice event group horizontalpodautoscaler
	ingress ingressclass lease limitrange mutatingwebhookconfiguration namespace networkpolicy persistentvolume persistentvolumeclaim
	podtemplate portforward priorityclass pulse replicaset replicationcontroller resourcequota role rolebinding runtimeclass screendump
	secret service serviceaccount statefulset storageclass user validatingwebhookconfiguration volumeattachment workload`)

func isK9sWord(word string) bool {
	return slices.Contains(k9sWords, word) || slices.ContainsFunc(k9sNouns, func(noun string) bool {
		return word == noun || word == noun+"s" || word == noun+"es" || word == strings.TrimSuffix(noun, "y")+"ies"
	})
}

// redirectToK9s answers a word that a habit typed, which must not be completed to some other command.
func redirectToK9s(c Console, word string) tea.Cmd {
	return c.Warn(fmt.Sprintf("fleettui has no :%s. Type :k9s %[1]s to open it in k9s, or :pods for the pods of a machine.", word))
}

// otherMeanings are the console's own words that mean something else in k9s: what they are here, and there.
var otherMeanings = map[string][2]string{
	"np": {"node pools", "network policies"}, "quota": {"Azure's quota", "ResourceQuotas"},
	"job": {"fleettui's jobs", "Kubernetes Jobs"}, "jobs": {"fleettui's jobs", "Kubernetes Jobs"},
}

func noteOtherMeaning(c Console, word string) {
	if meanings, found := otherMeanings[word]; found {
		c.Tell(fmt.Sprintf("Here :%s is %s. For %s, type :k9s %[1]s.", word, meanings[0], meanings[1]))
	}
}
