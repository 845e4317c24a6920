package arm

import (
	"cmp"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

type aadProfile struct {
	Managed bool `json:"managed"`
}

type apiServerAccessProfile struct {
	EnablePrivateCluster bool `json:"enablePrivateCluster"`
}

func (m *managedCluster) setAccess() {
	if m.cluster.Entra {
		m.Properties.AADProfile = &aadProfile{Managed: true}
	}
	if m.cluster.Private {
		m.Properties.APIServerAccessProfile, m.Properties.PrivateFQDN = &apiServerAccessProfile{EnablePrivateCluster: true}, m.cluster.fqdn
	}
}

// SetAPIServer makes a real API server the cluster's own: its host is the FQDN, and its credential is handed out.
func (c *Cloud) SetAPIServer(clusterName string, config *rest.Config) error {
	config = rest.CopyConfig(config)
	server, err := url.Parse(config.Host)
	if err = cmp.Or(err, rest.LoadTLSFiles(config)); err != nil {
		return err
	}
	return locked(c, func() error {
		cl := c.cluster(clusterName)
		cl.apiServer, cl.fqdn, cl.doc.Properties.FQDN = config, server.Hostname(), server.Hostname()
		cl.doc.setAccess()
		return nil
	})
}

// listUserCredential gives a kubeconfig: with Entra ID one that runs kubelogin, and without it one with an admin's key.
func (c *Cloud) listUserCredential(r *call) (reply, *failure) {
	doc := find[*managedCluster](c, parent(r.id, 1))
	if doc == nil {
		return reply{}, notFound(parseAddress(parent(r.id, 1)))
	}
	cl := doc.cluster
	server := cmp.Or(cl.apiServer, &rest.Config{Host: "https://" + cl.fqdn + ":443", BearerToken: "simulated-admin-token"})
	user := &clientcmdapi.AuthInfo{Token: server.BearerToken, ClientCertificateData: server.CertData, ClientKeyData: server.KeyData}
	if cl.Entra {
		user = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: "kubelogin",
			Args: []string{"get-token", "--environment", "AzurePublicCloud", "--server-id", "6dae42f8-4368-4678-94ff-3960e28e3630",
				"--client-id", "80faf920-1908-4b52-b5ef-a8e7bedfc67a", "--login", "devicecode"},
		}}
	}
	userName := "clusterUser_" + cl.ResourceGroup + "_" + cl.Name
	type credential struct {
		Name  string `json:"name"`
		Value []byte `json:"value"`
	}
	return ok(map[string][]credential{"kubeconfigs": {{Name: "clusterUser", Value: must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cl.Name: {Server: server.Host, CertificateAuthorityData: server.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{userName: user},
		Contexts:       map[string]*clientcmdapi.Context{cl.Name: {Cluster: cl.Name, AuthInfo: userName}},
		CurrentContext: cl.Name,
	}))}}})
}
