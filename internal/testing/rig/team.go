package rig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var contextKey = regexp.MustCompile(`(?m)^(\s*(?:- )?(?:context|managementContext): "?)`)

// Colleague is Operator with other names for the contexts: each has the person's name and a dash before it.
func (r *Rig) Colleague(name string) *Rig {
	r.t.Helper()
	raw, err := clientcmd.LoadFromFile(r.KubeconfigPath)
	Must(r.t, err)
	renamed := map[string]*clientcmdapi.Context{}
	for old, context := range raw.Contexts {
		renamed[name+"-"+old] = context
	}
	raw.Contexts, raw.CurrentContext = renamed, name+"-"+raw.CurrentContext
	data, err := clientcmd.Write(*raw)
	Must(r.t, err)

	other := *r
	other.KubeconfigPath, other.configYAML = filepath.Join(r.t.TempDir(), "kubeconfig"), contextKey.ReplaceAllString(r.configYAML, "${1}"+name+"-")
	other.Options.Kubeconfig, err = kube.ParseConfig(data)
	Must(r.t, err, os.WriteFile(other.KubeconfigPath, data, 0o600))
	other.parseConfig()
	return other.Operator(name)
}

// Find looks for a job as a command does, here and in the clusters.
func (r *Rig) Find(id string) ops.Status {
	r.t.Helper()
	status, err := r.App.FindJob(r.t.Context(), id)
	Must(r.t, err)
	return status
}

// TakeOver confirms the plan to resume or cancel a colleague's job, and waits until the job stops.
func (r *Rig) TakeOver(id string, verb ops.Verb) ops.Status {
	r.t.Helper()
	return r.Wait(r.Start(ops.TakeOver{ID: id, Verb: verb}))
}

// EditRecord changes the ConfigMap of a job in a cluster, as anyone who may write there can.
func (r *Rig) EditRecord(cluster, id string, edit func(*corev1.ConfigMap)) {
	r.t.Helper()
	maps := r.World.Client(cluster).CoreV1().ConfigMaps(kube.DefaultNamespace)
	object, err := maps.Get(r.t.Context(), "fleettui-job-"+id, metav1.GetOptions{})
	Must(r.t, err)
	edit(object)
	_, err = maps.Update(r.t.Context(), object, metav1.UpdateOptions{})
	Must(r.t, err)
}

// DeleteRecord takes a job out of a cluster, so that only its own state directory has it, as under an older release.
func (r *Rig) DeleteRecord(cluster, id string) {
	r.t.Helper()
	Must(r.t, r.World.Client(cluster).CoreV1().ConfigMaps(kube.DefaultNamespace).Delete(r.t.Context(), "fleettui-job-"+id, metav1.DeleteOptions{}))
}

// Forge rewrites the journal of a short job in a cluster, with digests to match.
func (r *Rig) Forge(cluster, id string, edit func(journal string) string) {
	r.t.Helper()
	r.EditRecord(cluster, id, func(object *corev1.ConfigMap) {
		var job model.SharedJob
		Must(r.t, json.Unmarshal([]byte(object.Data["job.json"]), &job))
		journal := edit(object.Data["journal.jsonl"])
		if len(job.Segments) > 0 || journal == object.Data["journal.jsonl"] {
			r.t.Fatalf("the journal has %d segments, or the edit changed nothing in:\n%s", len(job.Segments), journal)
		}
		header, _, _ := strings.Cut(journal, "\n")
		job.Size, job.Digest, job.Header = len(journal), model.Digest([]byte(journal)), model.Digest([]byte(header))
		encoded, err := json.Marshal(job)
		Must(r.t, err)
		object.Data["job.json"], object.Data["journal.jsonl"] = string(encoded), journal
	})
}
