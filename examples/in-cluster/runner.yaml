# What --in-cluster needs: a service account with an operator's rights, and a role for those who may use it.
# Apply examples/rbac first, since this binds its roles.
#
# For jobs that use Azure, give a managed identity the roles of examples/roles, and tie it to the account:
#
#   az aks update -g GROUP -n CLUSTER --enable-oidc-issuer --enable-workload-identity
#   az identity federated-credential create --name CLUSTER -g GROUP --identity-name IDENTITY \
#     --issuer "$(az aks show -g GROUP -n CLUSTER --query oidcIssuerProfile.issuerUrl -o tsv)" \
#     --subject system:serviceaccount:fleettui:fleettui-runner
#   kubectl annotate serviceaccount -n fleettui fleettui-runner azure.workload.identity/client-id=CLIENT_ID
apiVersion: v1
kind: Namespace
metadata: {name: fleettui}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: fleettui-runner, namespace: fleettui}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fleettui-runner-viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fleettui-viewer}
subjects: [{kind: ServiceAccount, name: fleettui-runner, namespace: fleettui}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fleettui-runner-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fleettui-operator}
subjects: [{kind: ServiceAccount, name: fleettui-runner, namespace: fleettui}]
---
# These two go wherever the Roles of examples/rbac are.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fleettui-runner-viewer, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleettui-viewer}
subjects: [{kind: ServiceAccount, name: fleettui-runner, namespace: fleettui}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fleettui-runner-operator, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleettui-operator}
subjects: [{kind: ServiceAccount, name: fleettui-runner, namespace: fleettui}]
---
# Whoever may create a Job here can run any image with the service account's rights, in Azure too.
# Bind this only to those who should have them:
#
#   kubectl create rolebinding fleettui-launcher -n fleettui --role fleettui-launcher --group GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleettui-launcher, namespace: fleettui}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list]}
