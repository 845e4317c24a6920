package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/fleettui/fleettui/kube/watch"
	"github.com/fleettui/fleettui/model"
)

const bootstrapGroup = "system:bootstrappers:kubeadm:default-node-token"

var secretsPath = namespaced(coreAPI, metav1.NamespaceSystem, "secrets")

// JoinInfo reads what a kubeadm join needs, and names what the cluster lacks of it.
// A prerequisite that the user may not read is not reported as missing.
func (c *Cluster) JoinInfo(ctx context.Context) (model.JoinInfo, error) {
	info := model.JoinInfo{Server: c.api.Server.String()}
	published, err := get[corev1.ConfigMap](ctx, c, named(namespaced(coreAPI, metav1.NamespacePublic, "configmaps"), "cluster-info"))
	switch {
	case isNotFound(err):
		info.Missing = append(info.Missing, "ConfigMap kube-public/cluster-info")
	case err != nil:
		return model.JoinInfo{}, err
	case !readClusterInfo(published.Data["kubeconfig"], &info):
		info.Missing = append(info.Missing, "a server and CA certificate in ConfigMap kube-public/cluster-info")
	}

	for _, name := range []string{"kubeadm-config", "kubelet-config"} {
		switch _, err := get[corev1.ConfigMap](ctx, c, named(namespaced(coreAPI, metav1.NamespaceSystem, "configmaps"), name)); {
		case isNotFound(err):
			info.Missing = append(info.Missing, "ConfigMap kube-system/"+name)
		case err != nil && model.ClassOf(err) != model.FaultForbidden:
			return model.JoinInfo{}, err
		}
	}

	bindings := watch.Collection[rbacv1.ClusterRoleBinding]{Path: "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"}
	switch admits, err := watch.List(ctx, c.api, bindings, admitsBootstrappers); {
	case err == nil && !slices.Contains(admits, true):
		info.Missing = append(info.Missing, "a ClusterRoleBinding for the group "+bootstrapGroup)
	case err != nil && model.ClassOf(err) != model.FaultForbidden && !isNotFound(err):
		return model.JoinInfo{}, err
	}
	return info, nil
}

func admitsBootstrappers(binding *rbacv1.ClusterRoleBinding) bool {
	return slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.GroupKind && (s.Name == bootstrapGroup || s.Name == "system:bootstrappers")
	})
}

func readClusterInfo(kubeconfig string, info *model.JoinInfo) bool {
	config, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(config.Clusters)) {
		cluster := config.Clusters[name]
		if certs, err := cert.ParseCertsPEM(cluster.CertificateAuthorityData); err == nil && cluster.Server != "" {
			info.Server, info.CACert = cluster.Server, cluster.CertificateAuthorityData
			info.CACertHash = fmt.Sprintf("sha256:%x", sha256.Sum256(certs[0].RawSubjectPublicKeyInfo))
			return true
		}
	}
	return false
}

func tokenName(id string) string { return "bootstrap-token-" + id }

// EnsureToken stores the token, and returns the one that the cluster then holds under its ID.
func (c *Cluster) EnsureToken(ctx context.Context, token model.BootstrapToken) (model.BootstrapToken, error) {
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: tokenName(token.ID)},
		Type:       corev1.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			"description":                    []byte("fleettui: joins " + token.For),
			"token-id":                       []byte(token.ID),
			"token-secret":                   []byte(token.Secret),
			"expiration":                     []byte(token.Expires.UTC().Format(time.RFC3339)),
			"usage-bootstrap-authentication": []byte("true"),
			"usage-bootstrap-signing":        []byte("true"),
			"auth-extra-groups":              []byte(bootstrapGroup),
		},
	}
	stamp(&secret.ObjectMeta, map[string]string{annotationName: token.For})
	err := c.send(ctx, http.MethodPost, secretsPath, secret, nil)
	if model.ClassOf(err) == model.FaultConflict {
		secret, err = get[corev1.Secret](ctx, c, named(secretsPath, secret.Name))
	}
	if err != nil {
		return model.BootstrapToken{}, err
	}
	expires, _ := time.Parse(time.RFC3339, string(secret.Data["expiration"])) // a token without one never expires
	return model.BootstrapToken{ID: token.ID, Secret: model.Secret(secret.Data["token-secret"]), Expires: expires, For: secret.Annotations[annotationName]}, nil
}

// DeleteToken deletes a token. Already gone is no error.
func (c *Cluster) DeleteToken(ctx context.Context, id string) error {
	return c.remove(ctx, named(secretsPath, tokenName(id)), "")
}
