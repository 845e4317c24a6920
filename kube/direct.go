package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/connrotation"

	"github.com/fleettui/fleettui/model"
)

// credentialPause is the least time between two requests for a cluster's kubeconfig, which spend Azure's write quota.
const credentialPause = 30 * time.Second

// AKS is what a connection without a kubeconfig needs of Azure. It is an *azure.Client.
type AKS interface {
	ReadCluster(context.Context, model.ID) (*model.AKSCluster, error)
	UserKubeconfig(context.Context, model.ID) ([]byte, error)
	ClusterToken(context.Context) (string, error)
	RejectClusterToken(token string) (remedy string)
}

// ConnectDirect prepares an AKS cluster that has no context. Its first request asks AKS for the
// server and CA. Nothing is written to a file, and no login plugin runs. The admin key
// of a cluster without Entra ID is asked for only while adminAllowed says so.
func ConnectDirect(ref model.ClusterRef, aks AKS, adminAllowed func() bool, options Options) (*Cluster, error) {
	d := &direct{
		ref: ref, aks: aks, adminAllowed: adminAllowed, network: options.Transport, turn: make(chan struct{}, 1),
		dialer: connrotation.NewDialer((&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext),
	}
	options.Transport, options.login = roundTripFunc(d.send), d
	cluster, err := new(Config).connect(ref.Context, &rest.Config{Host: ref.Server}, options)
	if err != nil {
		return nil, err
	}
	cluster.api.CloseConnections = d.dialer.CloseAll
	return cluster, nil
}

// direct is the login and the network of a cluster that is reached through AKS.
type direct struct {
	ref          model.ClusterRef
	aks          AKS
	adminAllowed func() bool
	network      http.RoundTripper // replaces the real one
	dialer       *connrotation.Dialer

	turn    chan struct{} // held while the fields below are used
	current *endpoint
	failure *model.Fault
	asked   time.Time
}

// endpoint is one answer of AKS's.
type endpoint struct {
	host       string // with its port
	access     model.APIAccess
	adminToken string
	transport  http.RoundTripper
	doubted    atomic.Bool // its CA or key was refused, as after a rotation
}

type endpointKey struct{}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// Certificate is never called, since each endpoint has its own TLS settings.
func (d *direct) Certificate() (*tls.Certificate, error) { return &tls.Certificate{}, nil }

// Wrap addresses each request to the cluster's own server, whatever it named, and signs it.
func (d *direct) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		ctx := request.Context()
		at, err := d.endpoint(ctx)
		if err != nil {
			return nil, err
		}
		token := at.adminToken
		if at.access.Entra {
			if token, err = d.aks.ClusterToken(ctx); err != nil {
				return nil, err
			}
		}
		request = request.Clone(context.WithValue(ctx, endpointKey{}, at))
		request.URL.Scheme, request.URL.Host, request.Host = "https", at.host, ""
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := next.RoundTrip(request)
		switch {
		case err != nil && ctx.Err() == nil:
			return nil, at.explain(err)
		case err == nil && response.StatusCode == http.StatusUnauthorized:
			_ = response.Body.Close()
			return nil, d.refused(at, token)
		}
		return response, err
	})
}

func (d *direct) send(request *http.Request) (*http.Response, error) {
	at, found := request.Context().Value(endpointKey{}).(*endpoint)
	if !found {
		return nil, errors.New("the request has no server from AKS")
	}
	return at.transport.RoundTrip(request)
}

func (d *direct) refused(at *endpoint, token string) error {
	fault := &model.Fault{Class: model.FaultLogin, Status: http.StatusUnauthorized}
	if at.access.Entra {
		fault.Message, fault.Remedy = at.host+" refused the Azure login's token", d.aks.RejectClusterToken(token)+", in the cluster's tenant"
	} else {
		at.doubted.Store(true)
		fault.Message, fault.Remedy = at.host+" refused the key that AKS gave", "wait: it is asked for again, in case it was rotated"
	}
	return fault
}

// explain adds what AKS knows to a failure to reach the server.
func (e *endpoint) explain(err error) error {
	fault := model.Fault{Class: model.FaultUnreachable, Message: fmt.Sprintf("cannot reach the API server %s: %v", e.host, err)}
	if known := model.FaultOf(err); known != nil && known.Class != model.FaultUnreachable {
		return err
	} else if known != nil {
		fault = *known
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		e.doubted.Store(true)
		fault.Remedy = "check for a proxy that intercepts TLS; the CA is asked for again, in case it was rotated"
	case e.access.Private:
		fault.Message = "it is a private cluster, which answers only inside its virtual network: " + fault.Message
		fault.Remedy = "run fleettui in that network or a peered one, or over a VPN that resolves its private DNS zone"
	case len(e.access.AuthorizedIPRanges) > 0:
		fault.Message = "it answers only its authorized IP ranges, " + model.List(e.access.AuthorizedIPRanges, 3) + ": " + fault.Message
		fault.Remedy = "connect from one of them, or add your address with `az aks update --api-server-authorized-ip-ranges`"
	case fault.Remedy == "":
		fault.Remedy = "check the network or VPN, and that the cluster is running"
	}
	return &fault
}

func (d *direct) endpoint(ctx context.Context) (*endpoint, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if (d.current == nil || d.current.doubted.Load()) && time.Since(d.asked) >= credentialPause {
		at, err := d.ask(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if d.current, d.asked = at, time.Now(); err != nil {
			d.failure = d.azureFault(err)
		}
	}
	if d.current == nil {
		return nil, new(*d.failure)
	}
	return d.current, nil
}

// azureFault keeps Azure's 404 or 403 from being read as the API server's, which would say that a Node is gone or a verb denied.
func (d *direct) azureFault(err error) *model.Fault {
	fault := &model.Fault{Class: model.FaultUnreachable, Message: err.Error()}
	if known := model.FaultOf(err); known != nil {
		fault.Message, fault.Remedy = known.Message, known.Remedy
	}
	if class := model.ClassOf(err); class == model.FaultForbidden {
		fault.Class, fault.Remedy = model.FaultLogin, "ask for the Azure Kubernetes Service Cluster User Role, or the role in examples/roles/connect.json"
	} else if class == model.FaultLogin {
		fault.Class = model.FaultLogin
	}
	fault.Message = "cannot connect to " + d.ref.ID.Name() + " through AKS: " + fault.Message
	return fault
}

// ask reads the cluster from ARM, since Resource Graph's copy may be of an earlier cluster of the same name.
func (d *direct) ask(ctx context.Context) (*endpoint, error) {
	cluster, err := d.aks.ReadCluster(ctx, d.ref.ID)
	switch {
	case err != nil:
		return nil, err
	case ownHost(cluster, d.ref.Server) == "":
		return nil, &model.Fault{Message: "its address is no longer " + d.ref.Server + ", so it may be another cluster of the same name", Remedy: "start fleettui again, and plan anew"}
	case cluster.Stopped:
		return nil, &model.Fault{Message: "it is stopped", Remedy: "start it with `az aks start`"}
	case !cluster.API.Entra && !d.adminAllowed():
		return nil, &model.Fault{Class: model.FaultLogin, Message: "it has no Entra ID, so AKS would hand out its admin key", Remedy: "allow that with adminCredential under its entry in the config"}
	}
	kubeconfig, err := d.aks.UserKubeconfig(ctx, d.ref.ID)
	if err != nil {
		return nil, err
	}
	return d.endpointOf(cluster, kubeconfig)
}

// endpointOf takes the server, the CA and, without Entra ID, the key. It ignores all that names a file, a command or a proxy.
func (d *direct) endpointOf(cluster *model.AKSCluster, kubeconfig []byte) (*endpoint, error) {
	unusable := &model.Fault{Message: "AKS gave a kubeconfig that cannot be used", Remedy: "write a context with `az aks get-credentials`"}
	raw, err := clientcmd.Load(kubeconfig) // its errors may quote the key
	if err != nil || raw.Contexts[raw.CurrentContext] == nil {
		return nil, unusable
	}
	entry := raw.Contexts[raw.CurrentContext]
	server, user := raw.Clusters[entry.Cluster], raw.AuthInfos[entry.AuthInfo]
	if server == nil || user == nil {
		return nil, unusable
	}
	at := &endpoint{host: ownHost(cluster, server.Server), access: cluster.API, transport: d.network}
	if at.host == "" {
		unusable.Message = fmt.Sprintf("AKS gave the server %.100q, which is not https at one of the cluster's own names (%s)", server.Server, model.List(cluster.Hosts, 3))
		return nil, unusable
	}
	settings := rest.TLSClientConfig{CAData: server.CertificateAuthorityData}
	if !cluster.API.Entra {
		at.adminToken, settings.CertData, settings.KeyData = user.Token, user.ClientCertificateData, user.ClientKeyData
	}
	if at.transport == nil {
		tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: settings})
		if err != nil || len(settings.CAData) == 0 {
			return nil, unusable
		}
		at.transport = utilnet.SetTransportDefaults(&http.Transport{DialContext: d.dialer.DialContext, TLSClientConfig: tlsConfig, MaxIdleConnsPerHost: 25})
	}
	return at, nil
}

// ownHost is the host and port of an https URL at one of the cluster's FQDNs, or "".
func ownHost(cluster *model.AKSCluster, server string) string {
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "https" || u.User != nil || !slices.Contains(cluster.Hosts, strings.ToLower(u.Hostname())) {
		return ""
	}
	return strings.ToLower(u.Host)
}
