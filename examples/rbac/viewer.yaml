# What fleettui needs to show a cluster. Bind both roles to your users or group:
#
#   kubectl create clusterrolebinding fleettui-viewer --clusterrole fleettui-viewer --group GROUP
#   kubectl create rolebinding fleettui-viewer -n kube-system --role fleettui-viewer --group GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fleettui-viewer}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events, persistentvolumes, services], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
---
# Other operators' jobs and journals, and the pools' goals. The namespace is the config's.
# The cluster autoscaler's status is a ConfigMap in kube-system, so keep the last rule there in any case.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleettui-viewer, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
