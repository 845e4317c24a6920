package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"sync"

	"github.com/fleettui/fleettui/model"
)

// login is the credential that one cluster has from a plugin. It keeps a good one
// while the plugin runs again for another cluster, whose server has refused it.
type login struct {
	cluster *Cluster
	plugin  *loginPlugin

	mu      sync.Mutex
	held    *loginRun
	refused *loginRun
}

func (l *login) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		run, err := l.credential(request.Context())
		if fault := model.FaultOf(err); fault != nil {
			ours := *fault
			ours.Remedy = cmp.Or(fault.Remedy, l.cluster.loginRemedy())
			return nil, &ours
		} else if err != nil {
			return nil, err
		}
		if run.token != "" {
			request = request.Clone(request.Context())
			request.Header.Set("Authorization", "Bearer "+run.token)
		}
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode == http.StatusUnauthorized {
			l.mu.Lock()
			l.refused = run
			l.mu.Unlock()
		}
		return response, err
	})
}

// credential is the one held, or else the plugin's next.
func (l *login) credential(ctx context.Context) (*loginRun, error) {
	l.mu.Lock()
	held, refused := l.held, l.refused
	l.mu.Unlock()
	if held != nil && held != refused && !held.spent() {
		return held, nil
	}
	run := l.plugin.runAfter(refused)
	if err := l.plugin.await(ctx, run); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = run
	return run, nil
}

func (l *login) certificate() (*tls.Certificate, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.held, &loginRun{}).cert, nil
}

func (c *Cluster) loginRemedy() string {
	if !c.hasPlugin {
		return fmt.Sprintf("renew the credential of context %s, as with `az aks get-credentials`, and start fleettui again", c.context)
	}
	return fmt.Sprintf("sign in from another terminal with `kubectl --context %s get nodes`", c.context)
}
