# What fleettui's jobs need beyond viewer.yaml. Bind these roles as you bind those.
#
# In kube-system, the Role lets its holder write the control plane's own Leases and ConfigMaps.
# Where an admission policy closes kube-system, fleettui uses default: apply both files' Roles there too.
# To avoid either, set `namespace` in every operator's config, and move both files' Roles there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fleettui-operator}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # Only for --disable-eviction and `job bypass`.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [delete]}
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get]}
  # Only for the hint on deprecated APIs in the plan of a cluster's upgrade.
  - {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleettui-operator, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}
  # Goal records and journals. Without delete, old journals are emptied and stay.
  - {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete]}
