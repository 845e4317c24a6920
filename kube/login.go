package kube

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	clientauthv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/model"
)

const (
	// loginPatience is how long requests wait for a plugin before the cluster counts as needing a login.
	loginPatience = 8 * time.Second
	// A plugin that is still waiting is ended and run again, so that it notices a login made
	// elsewhere. Each run gets twice as long as the last, up to the maximum.
	firstLoginLimit = 15 * time.Second
	maxLoginLimit   = time.Minute
	// loginRest is the least time between a run and the next.
	loginRest = 3 * time.Second
)

// loginPlugin runs a kubeconfig's exec credential plugin. client-go's own runner
// cannot be interrupted, and gives the plugin our terminal.
type loginPlugin struct {
	cluster *Cluster
	config  *clientcmdapi.ExecConfig
	input   string // the ExecCredential that the plugin is given

	mu    sync.Mutex
	last  *loginRun
	limit time.Duration
	cert  *tls.Certificate
}

// loginRun is one run of the plugin. Its results are guarded by the plugin's lock.
type loginRun struct {
	started time.Time
	overdue time.Time // when requests stop waiting for it
	stderr  lockedBuffer
	done    chan struct{}

	ended   time.Time
	token   string
	expires time.Time
	refused bool // by the API server
	fault   *model.Fault
}

func newLoginPlugin(cluster *Cluster, config *rest.Config) (*loginPlugin, error) {
	if config.ExecProvider == nil {
		return nil, nil
	}
	// v1 and v1beta1 have the same fields.
	var input clientauthv1.ExecCredential
	input.APIVersion, input.Kind = config.ExecProvider.APIVersion, "ExecCredential"
	if config.ExecProvider.ProvideClusterInfo {
		info, err := rest.ConfigToExecCluster(config)
		if err != nil {
			return nil, err
		}
		input.Spec.Cluster = &clientauthv1.Cluster{}
		if err := clientauthv1.Convert_clientauthentication_Cluster_To_v1_Cluster(info, input.Spec.Cluster, nil); err != nil {
			return nil, err
		}
	}
	encoded, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	return &loginPlugin{cluster: cluster, config: config.ExecProvider, input: string(encoded), limit: firstLoginLimit}, nil
}

func (p *loginPlugin) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		run := p.currentRun()
		if err := p.await(request.Context(), run); err != nil {
			return nil, err
		}
		if run.token != "" {
			request = request.Clone(request.Context())
			request.Header.Set("Authorization", "Bearer "+run.token)
		}
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode == http.StatusUnauthorized {
			p.mu.Lock()
			run.refused = true
			p.mu.Unlock()
		}
		return response, err
	})
}

func (p *loginPlugin) certificate() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cert
}

// currentRun is the run whose result applies now. It starts one if the last is spent.
func (p *loginPlugin) currentRun() *loginRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if last := p.last; last != nil {
		spent := last.fault != nil || last.refused || !last.expires.IsZero() && now.After(last.expires)
		if !spent || now.Sub(last.ended) < loginRest {
			return last
		}
	}
	run := &loginRun{started: now, overdue: now.Add(loginPatience), done: make(chan struct{})}
	p.last = run
	limit := p.limit
	p.cluster.life.spawn(func() { p.execute(run, limit) })
	return run
}

func (p *loginPlugin) await(ctx context.Context, run *loginRun) error {
	select {
	case <-run.done:
	default:
		overdue := time.NewTimer(time.Until(run.overdue))
		defer overdue.Stop()
		select {
		case <-run.done:
		case <-overdue.C:
			return p.fault("is waiting", run)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if run.fault != nil {
		return run.fault
	}
	return nil
}

func (p *loginPlugin) execute(run *loginRun, limit time.Duration) {
	ctx, cancel := context.WithTimeout(p.cluster.life.ctx, limit)
	defer cancel()
	status, cert, err := p.credential(ctx, run)
	p.cluster.log.Debug("login plugin", "command", p.config.Command, "took", time.Since(run.started), "ok", err == nil)

	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(run.done)
	run.ended = time.Now()
	switch {
	case err == nil:
		run.token, p.limit = status.Token, firstLoginLimit
		if status.ExpirationTimestamp != nil {
			run.expires = status.ExpirationTimestamp.Time
		}
		// A connection keeps the certificate that it was opened with.
		if p.cert != nil && cert != nil && !bytes.Equal(p.cert.Certificate[0], cert.Certificate[0]) {
			p.cluster.hangUp()
		}
		p.cert = cert
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		run.fault = p.fault("is not installed", run)
		run.fault.Remedy = cmp.Or(strings.Join(strings.Fields(p.config.InstallHint), " "), "install it and put it on PATH (`az aks install-cli` installs kubelogin)")
	case ctx.Err() != nil:
		run.fault, p.limit = p.fault("is waiting", run), min(2*limit, maxLoginLimit)
	default:
		run.fault = p.fault(fmt.Sprintf("failed (%v)", err), run)
	}
}

func (p *loginPlugin) credential(ctx context.Context, run *loginRun) (*clientauthv1.ExecCredentialStatus, *tls.Certificate, error) {
	command := exec.CommandContext(ctx, p.config.Command, p.config.Args...)
	command.Env = os.Environ()
	for _, variable := range p.config.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	command.Env = append(command.Env, "KUBERNETES_EXEC_INFO="+p.input)
	command.Stderr = &run.stderr
	command.WaitDelay = time.Second
	withoutTerminal(command)
	output, err := command.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, nil, err
	}

	// The output is secret, so no error quotes it.
	var credential clientauthv1.ExecCredential
	if json.Unmarshal(output, &credential) != nil || credential.Status == nil {
		return nil, nil, errors.New("it printed no ExecCredential")
	}
	status := credential.Status
	if status.ClientCertificateData == "" {
		if status.Token == "" {
			return nil, nil, errors.New("it gave neither a token nor a certificate")
		}
		return status, nil, nil
	}
	cert, err := tls.X509KeyPair([]byte(status.ClientCertificateData), []byte(status.ClientKeyData))
	return status, &cert, err
}

func (p *loginPlugin) fault(what string, run *loginRun) *model.Fault {
	message := fmt.Sprintf("the login plugin %s %s", p.config.Command, what)
	if said := strings.Join(strings.Fields(run.stderr.String()), " "); said != "" {
		message += ": " + model.Clean(said)
	}
	return &model.Fault{Class: model.FaultLogin, Message: message, Remedy: p.cluster.loginRemedy()}
}

func (c *Cluster) loginRemedy() string {
	return fmt.Sprintf("sign in from another terminal with `kubectl --context %s get nodes`", c.context)
}

// lockedBuffer keeps the start of what a running plugin prints.
type lockedBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	const keep = 400
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, data[:min(len(data), keep-len(b.text))]...)
	return len(data), nil
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}
