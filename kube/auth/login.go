// Package auth runs a kubeconfig's login plugin, such as kubelogin. client-go's own
// runner cannot be interrupted, and gives the plugin our terminal.
package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/http"
	"sync"
)

// Login is the credential that one cluster has from a plugin. It keeps a good one
// while the plugin runs again for another cluster, whose server has refused it.
type Login struct {
	plugin  *plugin
	release func()

	mu      sync.Mutex
	held    *loginRun
	refused *loginRun
}

// Close ends the plugin's run, if no other login shares it. A nil Login has none.
func (l *Login) Close() {
	if l != nil {
		l.release()
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// Wrap has each request wait for a credential, and carry its token.
func (l *Login) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		run, err := l.credential(request.Context())
		if err != nil {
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
func (l *Login) credential(ctx context.Context) (*loginRun, error) {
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

// Certificate is the client certificate of the credential held, or nil.
func (l *Login) Certificate() (*tls.Certificate, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.held, &loginRun{}).cert, nil
}
