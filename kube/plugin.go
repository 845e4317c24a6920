package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"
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
	config *clientcmdapi.ExecConfig
	input  string // the ExecCredential that the plugin is given
	life   *lifetime
	users  int // guarded by the lock of plugins

	mu    sync.Mutex
	last  *loginRun
	limit time.Duration // the time that the next run gets
}

// loginRun is one run of a plugin. Its results are set when done is closed.
type loginRun struct {
	overdue time.Time // when requests stop waiting for it
	stderr  lockedBuffer
	done    chan struct{}

	ended   time.Time
	token   string
	cert    *tls.Certificate
	expires time.Time
	fault   *model.Fault
}

// spent reports whether the run failed, or its credential has expired.
func (r *loginRun) spent() bool {
	return r.fault != nil || !r.expires.IsZero() && time.Now().After(r.expires)
}

// plugins lets contexts with the same plugin share its runs. Those of an AKS fleet
// all have, and a hundred copies of the Azure CLI at once would all time out.
type plugins struct {
	mu    sync.Mutex
	byKey map[string]*loginPlugin
}

func (s *plugins) acquire(config *rest.Config) (plugin *loginPlugin, release func(), err error) {
	provider := config.ExecProvider.DeepCopy() // client-go writes to it for each context of its user
	input, err := pluginInput(config)
	if err != nil {
		return nil, nil, err
	}
	key := fmt.Sprintf("%q %q %q %q", provider.Command, provider.Args, provider.Env, input)
	s.mu.Lock()
	defer s.mu.Unlock()
	if plugin = s.byKey[key]; plugin == nil {
		if s.byKey == nil {
			s.byKey = map[string]*loginPlugin{}
		}
		plugin = &loginPlugin{config: provider, input: input, life: newLifetime(), limit: firstLoginLimit}
		s.byKey[key] = plugin
	}
	plugin.users++
	return plugin, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if plugin.users--; plugin.users == 0 {
			delete(s.byKey, key)
			plugin.life.end()
		}
	}), nil
}

func pluginInput(config *rest.Config) (string, error) {
	// v1 and v1beta1 have the same fields.
	var input clientauthv1.ExecCredential
	input.APIVersion, input.Kind = config.ExecProvider.APIVersion, "ExecCredential"
	if config.ExecProvider.ProvideClusterInfo {
		info, err := rest.ConfigToExecCluster(config)
		if err != nil {
			return "", err
		}
		input.Spec.Cluster = &clientauthv1.Cluster{}
		if err := clientauthv1.Convert_clientauthentication_Cluster_To_v1_Cluster(info, input.Spec.Cluster, nil); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(input)
	return string(encoded), err
}

// runAfter is the run whose result applies now. It starts one if the last is spent, or is the refused one.
func (p *loginPlugin) runAfter(refused *loginRun) *loginRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.last; last != nil && (last != refused && !last.spent() || time.Since(last.ended) < loginRest) {
		return last
	}
	run, limit := &loginRun{overdue: time.Now().Add(loginPatience), done: make(chan struct{})}, p.limit
	p.last = run
	p.life.spawn(func() { p.execute(run, limit) })
	return run
}

// await waits for a run until it is overdue. A run that has ended counts even if it was late.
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
	ctx, cancel := context.WithTimeout(p.life.ctx, limit)
	defer cancel()
	status, cert, err := p.credential(ctx, run)

	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(run.done)
	run.ended = time.Now()
	switch {
	case err == nil:
		run.token, run.cert, p.limit = status.Token, cert, firstLoginLimit
		if status.ExpirationTimestamp != nil {
			run.expires = status.ExpirationTimestamp.Time
		}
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

	// As client-go does, this reads YAML too. The output is secret, so no error quotes it.
	var credential clientauthv1.ExecCredential
	if output, err = yaml.ToJSON(output); err != nil || json.Unmarshal(output, &credential) != nil || credential.Status == nil {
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
	return &model.Fault{Class: model.FaultLogin, Message: message}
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
