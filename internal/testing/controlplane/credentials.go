package controlplane

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const (
	certFile  = "server.crt"
	keyFile   = "server.key"
	tokenFile = "tokens.csv"
)

// Config is a user's client configuration, with no rate limit.
func (cp *ControlPlane) Config(user string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + cp.Address(),
		BearerToken:     cp.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: cp.caPEM},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		QPS:             -1,
	}
}

// Kubeconfig is the path of a user's kubeconfig.
func (cp *ControlPlane) Kubeconfig(user string) string { return cp.path(user + ".kubeconfig") }

// KubeletKubeconfig is the path of a kubeconfig for a real kubelet, whose writes are not audited.
func (cp *ControlPlane) KubeletKubeconfig() string { return cp.Kubeconfig(system) }

// writeCredentials writes the files that the API server and its clients start from.
func (cp *ControlPlane) writeCredentials(users []string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, []net.IP{net.ParseIP(ServiceIP)}, nil)
	if err != nil {
		return err
	}
	cp.caPEM, cp.tokens = chain, map[string]string{}
	var tokens []byte
	for _, user := range append([]string{Admin, system}, users...) {
		cp.tokens[user] = rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s", cp.tokens[user], user)
		if user == Admin || user == system {
			tokens = append(tokens, ",system:masters"...)
		}
		tokens = append(tokens, '\n')

		err := clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{Context: {Server: cp.Config(user).Host, CertificateAuthorityData: chain}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: cp.tokens[user]}},
			Contexts:       map[string]*clientcmdapi.Context{Context: {Cluster: Context, AuthInfo: user}},
			CurrentContext: Context,
		}, cp.Kubeconfig(user))
		if err != nil {
			return err
		}
	}
	for name, content := range map[string][]byte{certFile: chain, keyFile: key, tokenFile: tokens, auditPolicyFile: []byte(auditPolicy)} {
		if err := os.WriteFile(cp.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
