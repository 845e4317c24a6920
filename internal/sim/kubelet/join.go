package kubelet

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrBadToken is why a Node that needs a bootstrap token does not join.
var ErrBadToken = errors.New("the bootstrap token was rejected")

// bootstrappers is the group that a kubeadm join's permissions are bound to.
const bootstrappers = "system:bootstrappers:kubeadm:default-node-token"

var tokenPattern = regexp.MustCompile(`^([a-z0-9]{6})\.([a-z0-9]{16})$`)

// checkToken makes the checks of a kubeadm join. Its errors never hold the token.
func (k *Kubelet) checkToken(ctx context.Context, token string) error {
	parts := tokenPattern.FindStringSubmatch(token)
	if parts == nil {
		return fmt.Errorf("%w: it is not 6 and 16 of a-z0-9 with a dot between", ErrBadToken)
	}
	secret, err := k.client.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, "bootstrap-token-"+parts[1], metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: it has no Secret", ErrBadToken)
	} else if err != nil {
		return err
	}
	if secret.Type != corev1.SecretTypeBootstrapToken {
		return fmt.Errorf("%w: its Secret has type %s", ErrBadToken, secret.Type)
	}
	for _, entry := range [][2]string{
		{"token-id", parts[1]},
		{"token-secret", parts[2]},
		{"usage-bootstrap-authentication", "true"},
		{"usage-bootstrap-signing", "true"},
		{"auth-extra-groups", bootstrappers},
	} {
		if string(secret.Data[entry[0]]) != entry[1] {
			return fmt.Errorf("%w: its Secret has the wrong %s", ErrBadToken, entry[0])
		}
	}
	if expiration, ok := secret.Data["expiration"]; ok {
		if at, err := time.Parse(time.RFC3339, string(expiration)); err != nil || at.Before(time.Now()) {
			return fmt.Errorf("%w: it has expired", ErrBadToken)
		}
	}
	return nil
}

const clusterInfo = `apiVersion: v1
kind: Config
clusters:
- name: ""
  cluster:
    server: %q
    certificate-authority-data: %q
`

// PublishJoinInfo creates the ConfigMaps and RBAC that a kubeadm join needs,
// leaving any that exist as they are.
func (k *Kubelet) PublishJoinInfo(ctx context.Context, serverURL string, caPEM []byte) error {
	var failures []error
	note := func(_ any, err error) {
		if !apierrors.IsAlreadyExists(err) {
			failures = append(failures, err)
		}
	}
	group := func(name string) rbacv1.Subject {
		return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name}
	}
	joining, joined := group(bootstrappers), group("system:nodes")
	anonymous := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "system:anonymous"}
	rbac, create := k.client.RbacV1(), metav1.CreateOptions{}

	for _, config := range []struct {
		namespace, name, key, value, role string
		readers                           []rbacv1.Subject
	}{
		{metav1.NamespacePublic, "cluster-info", "kubeconfig", fmt.Sprintf(clusterInfo, serverURL, base64.StdEncoding.EncodeToString(caPEM)),
			"kubeadm:bootstrap-signer-clusterinfo", []rbacv1.Subject{anonymous}},
		{metav1.NamespaceSystem, "kubeadm-config", "ClusterConfiguration", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n",
			"kubeadm:nodes-kubeadm-config", []rbacv1.Subject{joining, joined}},
		{metav1.NamespaceSystem, "kubelet-config", "kubelet", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
			"kubeadm:kubelet-config", []rbacv1.Subject{joining, joined}},
	} {
		role := metav1.ObjectMeta{Name: config.role}
		note(k.client.CoreV1().ConfigMaps(config.namespace).Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: config.name},
			Data:       map[string]string{config.key: config.value},
		}, create))
		note(rbac.Roles(config.namespace).Create(ctx, &rbacv1.Role{
			ObjectMeta: role,
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{config.name}, Verbs: []string{"get"}}},
		}, create))
		note(rbac.RoleBindings(config.namespace).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: role,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: config.role},
			Subjects:   config.readers,
		}, create))
	}

	note(rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "kubeadm:get-nodes"},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get"}}},
	}, create))
	for _, binding := range []struct {
		name, role string
		subject    rbacv1.Subject
	}{
		{"kubeadm:get-nodes", "kubeadm:get-nodes", joining},
		{"kubeadm:kubelet-bootstrap", "system:node-bootstrapper", joining},
		{"kubeadm:node-autoapprove-bootstrap", "system:certificates.k8s.io:certificatesigningrequests:nodeclient", joining},
		{"kubeadm:node-autoapprove-certificate-rotation", "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient", joined},
	} {
		note(rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: binding.name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: binding.role},
			Subjects:   []rbacv1.Subject{binding.subject},
		}, create))
	}
	return errors.Join(failures...)
}
