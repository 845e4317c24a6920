# Only for pools of kind vms: the bootstrap tokens by which their VMs join. Kubernetes keeps those
# among the Secrets of kube-system, so this is as good as cluster-admin. Grant it with care.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleettui-join-tokens, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleettui-join-tokens, namespace: kube-public}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get]}
