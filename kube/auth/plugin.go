package auth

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
	"regexp"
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
	// runLimit outlasts the minute that kubelogin gives the Azure CLI.
	runLimit = 65 * time.Second
	// promptPatience is how long requests wait for a plugin that has asked the user to sign in.
	promptPatience = 8 * time.Second
	// Such a plugin is ended and run again, so that it notices a login made elsewhere.
	// Each run gets twice as long as the last, up to runLimit.
	firstPromptLimit = 15 * time.Second
	// runPause is the least time between a run and the next.
	runPause = 3 * time.Second
)

// signInPrompt matches what a plugin prints when it waits for a person, and is not merely slow.
var signInPrompt = regexp.MustCompile(`(?i)enter the code|devicelogin|browser`)

// plugin runs a kubeconfig's exec credential plugin.
type plugin struct {
	config *clientcmdapi.ExecConfig
	output func(*exec.Cmd) ([]byte, error) // tests replace it
	input  string                          // the ExecCredential that the plugin is given
	users  int                             // guarded by the lock of Plugins

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu          sync.Mutex
	last        *loginRun
	promptLimit time.Duration // that of the next run
}

// loginRun is one run of a plugin. Its results are set when done is closed.
type loginRun struct {
	started time.Time
	stderr  stderrBuffer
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

// Plugins lets contexts with the same plugin share its runs. The contexts of an AKS fleet all
// have the same one, and a hundred copies of the Azure CLI at once would all time out.
// The zero value is ready to use.
type Plugins struct {
	mu    sync.Mutex
	byKey map[string]*plugin
}

// Login returns the login of a config that has an ExecProvider. It runs nothing yet.
func (s *Plugins) Login(config *rest.Config) (*Login, error) {
	provider := config.ExecProvider.DeepCopy() // client-go writes to it for each context of its user
	input, err := pluginInput(config)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q %q %q %q", provider.Command, provider.Args, provider.Env, input)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.byKey[key]
	if p == nil {
		if s.byKey == nil {
			s.byKey = map[string]*plugin{}
		}
		p = &plugin{config: provider, output: (*exec.Cmd).Output, input: input, promptLimit: firstPromptLimit}
		p.ctx, p.cancel = context.WithCancel(context.Background())
		s.byKey[key] = p
	}
	p.users++
	return &Login{plugin: p, release: sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if p.users--; p.users == 0 {
			delete(s.byKey, key)
			p.close()
		}
	})}, nil
}

// close ends the run under way, and waits for it.
func (p *plugin) close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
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
func (p *plugin) runAfter(refused *loginRun) *loginRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.last; last != nil && (last != refused && !last.spent() || time.Since(last.ended) < runPause) {
		return last
	}
	run := &loginRun{started: time.Now(), stderr: stderrBuffer{prompted: make(chan struct{})}, done: make(chan struct{})}
	p.last = run
	if limit := p.promptLimit; p.ctx.Err() == nil {
		p.running.Go(func() { p.execute(run, limit) })
	} else {
		run.fault = p.fault("was stopped", run)
		close(run.done)
	}
	return run
}

// stillPrompting waits until the run ends or ctx does. It returns true
// before that if the run has lasted for limit and has asked the user to sign in.
func (r *loginRun) stillPrompting(ctx context.Context, limit time.Duration) bool {
	prompted := r.stderr.prompted
	var overdue <-chan time.Time
	for {
		select {
		case <-prompted:
			prompted, overdue = nil, time.After(time.Until(r.started.Add(limit)))
		case <-overdue:
			return true
		case <-r.done:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// await waits for a run. One that has ended counts even if it was late.
func (p *plugin) await(ctx context.Context, run *loginRun) error {
	run.stillPrompting(ctx, promptPatience)
	select {
	case <-run.done:
	default:
		return cmp.Or[error](ctx.Err(), p.fault("is waiting", run))
	}
	if run.fault != nil {
		return run.fault
	}
	return nil
}

func (p *plugin) execute(run *loginRun, promptLimit time.Duration) {
	ctx, cancel := context.WithTimeout(p.ctx, runLimit)
	defer cancel()
	p.running.Go(func() {
		if run.stillPrompting(ctx, promptLimit) {
			cancel()
		}
	})
	status, cert, err := p.credential(ctx, run)

	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(run.done)
	run.ended = time.Now()
	switch {
	case err == nil:
		run.token, run.cert, p.promptLimit = status.Token, cert, firstPromptLimit
		if status.ExpirationTimestamp != nil {
			run.expires = status.ExpirationTimestamp.Time
		}
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		run.fault = p.fault("is not installed", run)
		run.fault.Remedy = cmp.Or(strings.Join(strings.Fields(p.config.InstallHint), " "), "install it and put it on PATH (`az aks install-cli` installs kubelogin)")
	case ctx.Err() != nil:
		run.fault, p.promptLimit = p.fault("is waiting", run), min(2*promptLimit, runLimit)
	default:
		run.fault = p.fault(fmt.Sprintf("failed (%v)", err), run)
	}
}

func (p *plugin) credential(ctx context.Context, run *loginRun) (*clientauthv1.ExecCredentialStatus, *tls.Certificate, error) {
	command := exec.CommandContext(ctx, p.config.Command, p.config.Args...)
	command.Env = os.Environ()
	for _, variable := range p.config.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	command.Env = append(command.Env, "KUBERNETES_EXEC_INFO="+p.input)
	command.Stderr = &run.stderr
	command.WaitDelay = time.Second
	withoutTerminal(command)
	output, err := p.output(command)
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

func (p *plugin) fault(what string, run *loginRun) *model.Fault {
	message := fmt.Sprintf("the login plugin %s %s", p.config.Command, what)
	if said := strings.Join(strings.Fields(run.stderr.String()), " "); said != "" {
		message += ": " + model.Clean(said)
	}
	return &model.Fault{Class: model.FaultLogin, Message: message}
}

// stderrBuffer keeps the start of what a running plugin prints.
type stderrBuffer struct {
	mu       sync.Mutex
	text     []byte
	prompted chan struct{} // closed once text holds a signInPrompt
}

func (b *stderrBuffer) Write(data []byte) (int, error) {
	const keep = 400
	b.mu.Lock()
	defer b.mu.Unlock()
	before := signInPrompt.Match(b.text)
	b.text = append(b.text, data[:min(len(data), keep-len(b.text))]...)
	if !before && signInPrompt.Match(b.text) {
		close(b.prompted)
	}
	return len(data), nil
}

func (b *stderrBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}
