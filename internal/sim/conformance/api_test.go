package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
)

var apiCases = []testCase{
	{"a stale update conflicts and an empty one is no change", func(c *cluster) {
		stale := c.node(c.boot(kubelet.Node{Name: "a"}))
		equal(c, "version after an empty update", must(c.nodes.Update(c.ctx, stale, update)).ResourceVersion, stale.ResourceVersion)
		c.ok(c.kubelet.Cordon(c.ctx, stale.Name, true))
		c.refused(http.StatusConflict, errorOf(c.nodes.Update(c.ctx, stale, update)))
		guarded := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"unschedulable":null}}`, stale.ResourceVersion)
		c.refused(http.StatusConflict, errorOf(c.nodes.Patch(c.ctx, stale.Name, types.MergePatchType, guarded, patch)))
		equal(c, "cordoned", c.node(stale.Name).Spec.Unschedulable, true)
	}},
	{"a UID guards an update, a patch and a delete", func(c *cluster) {
		node := c.node(c.boot(kubelet.Node{Name: "a"}))
		node.UID = "other"
		c.refused(http.StatusConflict, errorOf(c.nodes.Update(c.ctx, node, update)))
		c.refused(http.StatusUnprocessableEntity, errorOf(c.nodes.Patch(c.ctx, node.Name, types.MergePatchType, []byte(`{"metadata":{"uid":"other"}}`), patch)))
		c.refused(http.StatusConflict, c.nodes.Delete(c.ctx, node.Name, *metav1.NewPreconditionDeleteOptions("other")))
	}},
	{"status and spec are written apart", func(c *cluster) {
		node := c.node(c.boot(kubelet.Node{Name: "a"}))
		node.Spec.Unschedulable, node.Status.NodeInfo.OSImage = true, "new"
		node = must(c.nodes.UpdateStatus(c.ctx, node, update))
		equal(c, "cordoned by a status update", node.Spec.Unschedulable, false)
		node.Spec.Unschedulable, node.Status.NodeInfo.OSImage = true, "newer"
		node = must(c.nodes.Update(c.ctx, node, update))
		equal(c, "cordoned", node.Spec.Unschedulable, true)
		equal(c, "OS image", node.Status.NodeInfo.OSImage, "new")
	}},
	{"three kinds of patch", func(c *cluster) {
		name := c.boot(kubelet.Node{Name: "a", Labels: map[string]string{"old": "x"}})
		node := must(c.nodes.Patch(c.ctx, name, types.MergePatchType, []byte(`{"metadata":{"labels":{"old":null,"new":"y"}}}`), patch))
		equal(c, "labels", node.Labels["old"]+node.Labels["new"], "y")
		node = must(c.nodes.Patch(c.ctx, name, types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"KernelDeadlock","status":"True"}]}}`), patch, "status"))
		equal(c, "conditions after a strategic merge", len(node.Status.Conditions), 5)
		guarded := `[{"op":"test","path":"/metadata/labels/new","value":%q},{"op":"add","path":"/spec/unschedulable","value":true}]`
		c.refused(http.StatusUnprocessableEntity, errorOf(c.nodes.Patch(c.ctx, name, types.JSONPatchType, fmt.Appendf(nil, guarded, "wrong"), patch)))
		equal(c, "cordoned", must(c.nodes.Patch(c.ctx, name, types.JSONPatchType, fmt.Appendf(nil, guarded, "y"), patch)).Spec.Unschedulable, true)
	}},
	{"invalid objects are refused", func(c *cluster) {
		name := c.boot(kubelet.Node{Name: "a", ProviderID: "azure:///a"})
		for _, change := range []string{
			`{"metadata":{"labels":{"owner":"ops@example.com"}}}`,
			`{"metadata":{"annotations":{"a/b/c":"x"}}}`,
			`{"spec":{"providerID":"azure:///b"}}`,
			`{"spec":{"taints":[{"key":"k","effect":"Sometimes"}]}}`,
			`{"spec":{"taints":[{"key":"k","value":"a b","effect":"NoSchedule"}]}}`,
			`{"spec":{"taints":[{"key":"k","effect":"NoSchedule"},{"key":"k","effect":"NoSchedule"}]}}`,
		} {
			c.refused(http.StatusUnprocessableEntity, errorOf(c.nodes.Patch(c.ctx, name, types.MergePatchType, []byte(change), patch)))
		}
		c.refused(http.StatusUnprocessableEntity, errorOf(c.pods.Create(c.ctx, c.barePod("Upper_Case"), create)))
		c.refused(http.StatusNotFound, errorOf(c.client.CoreV1().Pods("nowhere").Create(c.ctx, c.barePod("a"), create)))
	}},
	{"a lease has one winner", func(c *cluster) {
		leases := c.client.CoordinationV1().Leases(c.name)
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "pool"}, Spec: coordinationv1.LeaseSpec{HolderIdentity: new("a")}}
		held := must(leases.Create(c.ctx, lease, create))
		c.refused(http.StatusConflict, errorOf(leases.Create(c.ctx, lease, create)))
		c.refused(http.StatusUnprocessableEntity, errorOf(leases.Update(c.ctx, lease, update)))
		held.Spec.HolderIdentity = new("b")
		must(leases.Update(c.ctx, held, update))
		c.refused(http.StatusConflict, leases.Delete(c.ctx, "pool", *metav1.NewRVDeletionPrecondition(held.ResourceVersion)))
		c.ok(leases.Delete(c.ctx, "pool", remove))
		c.refused(http.StatusNotFound, leases.Delete(c.ctx, "pool", remove))
	}},
	{"a secret's string data becomes data", func(c *cluster) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "token-"}, StringData: map[string]string{"id": "abc"}}
		secret = must(c.client.CoreV1().Secrets(c.name).Create(c.ctx, secret, create))
		equal(c, "data", string(secret.Data["id"]), "abc")
		equal(c, "length of the generated name", len(secret.Name), len("token-")+5)
	}},
	{"a dry run changes nothing", func(c *cluster) {
		dryRun := []string{metav1.DryRunAll}
		must(c.pods.Create(c.ctx, c.barePod("a"), metav1.CreateOptions{DryRun: dryRun}))
		c.refused(http.StatusNotFound, errorOf(c.pods.Get(c.ctx, "a", get)))
		before := c.node(c.boot(kubelet.Node{Name: "a"}))
		after := must(c.nodes.Patch(c.ctx, before.Name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{DryRun: dryRun}))
		equal(c, "cordoned in the reply", after.Spec.Unschedulable, true)
		c.ok(c.nodes.Delete(c.ctx, before.Name, metav1.DeleteOptions{DryRun: dryRun}))
		equal(c, "version", c.node(before.Name).ResourceVersion, before.ResourceVersion)
	}},
	{"selectors", func(c *cluster) {
		for _, name := range []string{"a", "b", "c"} {
			pod := c.barePod(name)
			pod.Labels["name"], pod.Spec.NodeName = name, c.name+"-"+name
			must(c.pods.Create(c.ctx, pod, create))
		}
		must(c.pods.Patch(c.ctx, "c", types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), patch, "status"))
		for options, want := range map[metav1.ListOptions]string{
			{FieldSelector: "spec.nodeName=" + c.name + "-b"}:                          "b",
			{FieldSelector: "metadata.name=a"}:                                         "a",
			{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}:            "ab",
			{LabelSelector: "name in (a,c)"}:                                           "ac",
			{LabelSelector: "name notin (a)", FieldSelector: "status.phase=Succeeded"}: "c",
		} {
			equal(c, options.LabelSelector+options.FieldSelector, names(must(c.pods.List(c.ctx, options))), want)
		}
		c.refused(http.StatusBadRequest, errorOf(c.pods.List(c.ctx, metav1.ListOptions{FieldSelector: "spec.priority=1"})))
	}},
	{"pages come from one snapshot", func(c *cluster) {
		for _, name := range []string{"e", "a", "c"} {
			must(c.pods.Create(c.ctx, c.barePod(name), create))
		}
		first := must(c.pods.List(c.ctx, metav1.ListOptions{Limit: 2}))
		must(c.pods.Create(c.ctx, c.barePod("d"), create))
		second := must(c.pods.List(c.ctx, metav1.ListOptions{Limit: 2, Continue: first.Continue}))
		equal(c, "pages", names(first)+"|"+names(second), "ac|e")
		equal(c, "remaining", *first.RemainingItemCount, 1)
		equal(c, "last token", second.Continue, "")
		equal(c, "version", second.ResourceVersion, first.ResourceVersion)
		c.eventually("resourceVersion=0 ignores the limit", func() bool {
			return names(must(c.pods.List(c.ctx, metav1.ListOptions{Limit: 2, ResourceVersion: "0"}))) == "acde"
		})
	}},
	{"a watch resumes, and follows its selector, in both encodings", func(c *cluster) {
		must(c.pods.Create(c.ctx, c.barePod("before"), create))
		since := must(c.pods.List(c.ctx, metav1.ListOptions{})).ResourceVersion
		must(c.pods.Create(c.ctx, c.barePod("a"), create))
		for _, change := range []string{`{"other":"x"}`, `{"app":"left"}`, `{"other":"y"}`, `{"app":"bare"}`} {
			must(c.pods.Patch(c.ctx, "a", types.MergePatchType, []byte(`{"metadata":{"labels":`+change+`}}`), patch))
		}
		for _, mediaType := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
			config := rest.CopyConfig(c.config)
			config.ContentType = mediaType
			pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(c.name)
			w := must(pods.Watch(c.ctx, metav1.ListOptions{ResourceVersion: since, LabelSelector: "app=bare"}))
			equal(c, mediaType, c.events(w, 4), "ADDED a, MODIFIED a, DELETED a, ADDED a")
		}
	}},
	{"a deleted pod waits for its grace period and its finalizers", func(c *cluster) {
		pod := c.barePod("a")
		pod.Finalizers = []string{"example.com/hold"}
		must(c.pods.Create(c.ctx, pod, create))
		for _, step := range []struct {
			asked *int64
			want  int64
		}{{nil, 30}, {new(int64(60)), 30}, {new(int64(20)), 20}, {new(int64(0)), 0}} {
			c.ok(c.pods.Delete(c.ctx, "a", metav1.DeleteOptions{GracePeriodSeconds: step.asked}))
			equal(c, "grace period", *c.pod("a").DeletionGracePeriodSeconds, step.want)
		}
		c.refused(http.StatusUnprocessableEntity, errorOf(c.pods.Patch(c.ctx, "a", types.MergePatchType, []byte(`{"metadata":{"finalizers":["example.com/late"]}}`), patch)))
		must(c.pods.Patch(c.ctx, "a", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), patch))
		c.refused(http.StatusNotFound, errorOf(c.pods.Get(c.ctx, "a", get)))
	}},
	{"discovery, health and reviews", func(c *cluster) {
		discovery := c.client.Discovery()
		equal(c, "major version", must(discovery.ServerVersion()).Major, "1")
		equal(c, "/readyz", string(must(discovery.RESTClient().Get().AbsPath("/readyz").DoRaw(c.ctx))), "ok")
		var evictionGroup string
		for _, resource := range must(discovery.ServerResourcesForGroupVersion("v1")).APIResources {
			if resource.Name == "pods/eviction" {
				evictionGroup = resource.Group
			}
		}
		equal(c, "group of pods/eviction", evictionGroup, "policy")
		equal(c, "lists the apps group", strings.Contains(must(discovery.ServerGroups()).String(), "apps/v1"), true)
		c.refused(http.StatusNotFound, errorOf(discovery.ServerResourcesForGroupVersion("example.com/v1")))

		self := must(c.client.AuthenticationV1().SelfSubjectReviews().Create(c.ctx, &authenticationv1.SelfSubjectReview{}, create))
		equal(c, "user", self.Status.UserInfo.Username, "admin")
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes"}
		equal(c, "allowed", must(c.client.AuthorizationV1().SelfSubjectAccessReviews().Create(c.ctx, review, create)).Status.Allowed, true)
	}},
}

func names(list *corev1.PodList) string {
	var joined strings.Builder
	for i := range list.Items {
		joined.WriteString(list.Items[i].Name)
	}
	return joined.String()
}

// events describes the next few events of a watch on pods, and stops it.
func (c *cluster) events(w watch.Interface, count int) string {
	c.Helper()
	defer w.Stop()
	var seen []string
	for range count {
		select {
		case event := <-w.ResultChan():
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				c.Fatalf("after %q the watch sent %v", seen, event)
			}
			seen = append(seen, string(event.Type)+" "+pod.Name)
		case <-time.After(time.Minute):
			c.Fatalf("the watch sent only %q", seen)
		}
	}
	return strings.Join(seen, ", ")
}
