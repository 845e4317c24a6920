package model

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// APIAccess is how an AKS cluster's API server is reached, and how it knows its users.
type APIAccess struct {
	Host  string // the private FQDN if there is one, else the FQDN
	Entra bool   // AKS-managed Microsoft Entra ID
	// Resource Graph's rows leave these two out.
	Private            bool
	AuthorizedIPRanges []string
}

// DirectContext stands in for the kubeconfig context of a cluster that is reached through AKS.
// Journals hold it. The hash tells apart clusters of one name.
func DirectContext(id ID) string {
	sum := sha256.Sum256([]byte(id.Key()))
	return fmt.Sprintf("aks:%s-%x", strings.ToLower(id.Name()), sum[:3])
}

// Direct reports whether the cluster is reached with what AKS hands out, and not through the kubeconfig.
func (r ClusterRef) Direct() bool { return r.ID != "" && r.Context == DirectContext(r.ID) }
