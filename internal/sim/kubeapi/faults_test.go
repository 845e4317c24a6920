package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// inBubble gives a test a server, and the client that meets its faults.
func inBubble(t *testing.T, test func(t *testing.T, s *Server, client kubernetes.Interface)) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t.Context(), Options{})
		test(t, s, kubernetes.NewForConfigOrDie(s.Config()))
	})
}

func createNode(ctx context.Context, client kubernetes.Interface, name string) error {
	_, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func addNodes(t *testing.T, s *Server, prefix string, count int) {
	t.Helper()
	for i := range count {
		if err := createNode(t.Context(), s.Client(), prefix+strconv.Itoa(i)); err != nil {
			t.Fatal(err)
		}
	}
}

func watchNodes(t *testing.T, client kubernetes.Interface, options metav1.ListOptions) <-chan watch.Event {
	t.Helper()
	w, err := client.CoreV1().Nodes().Watch(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	return w.ResultChan()
}

func TestASlowWatchLosesNothingButAnOldOneExpires(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		events := watchNodes(t, s.Client(), metav1.ListOptions{})
		const count = 2*historyLimit + 1
		addNodes(t, s, "n", count)
		for i := range count {
			if name := (<-events).Object.(*corev1.Node).Name; name != "n"+strconv.Itoa(i) {
				t.Fatalf("event %d is about %s", i, name)
			}
		}
		if event := <-watchNodes(t, client, metav1.ListOptions{ResourceVersion: "5"}); !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
			t.Errorf("got %v, want 410", event)
		}
	})
}

func TestCompactExpiresWatchesAndPages(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		addNodes(t, s, "a", 2)
		page, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{Limit: 1})
		if err != nil {
			t.Fatal(err)
		}
		addNodes(t, s, "b", 1)
		s.Compact()
		if _, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{Continue: page.Continue}); !apierrors.IsResourceExpired(err) {
			t.Errorf("the next page gave %v, want 410", err)
		}
		if event := <-watchNodes(t, client, metav1.ListOptions{ResourceVersion: page.ResourceVersion}); event.Type != watch.Error {
			t.Errorf("the watch gave %v, want 410", event)
		}
	})
}

func TestAWatchTimesOutWithABookmark(t *testing.T) {
	inBubble(t, func(t *testing.T, _ *Server, client kubernetes.Interface) {
		start := time.Now()
		var seen []watch.EventType
		for event := range watchNodes(t, client, metav1.ListOptions{TimeoutSeconds: new(int64(300)), AllowWatchBookmarks: true}) {
			seen = append(seen, event.Type)
		}
		if took := time.Since(start); took != 5*time.Minute || !slices.Equal(seen, []watch.EventType{watch.Bookmark}) {
			t.Errorf("got %v in %s", seen, took)
		}
	})
}

// This is not a conformance case because the real server streams lists only over a recent etcd.
func TestAStreamedListEndsWithABookmark(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		addNodes(t, s, "n", 1)
		events := watchNodes(t, client, metav1.ListOptions{SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan})
		first, second := <-events, <-events
		if first.Type != watch.Added || second.Type != watch.Bookmark || second.Object.(*corev1.Node).Annotations[metav1.InitialEventsAnnotationKey] != "true" {
			t.Errorf("got %v, then %v", first, second)
		}
	})
}

func TestRefuseCutsOffAllButTheAdmin(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		events, adminEvents := watchNodes(t, client, metav1.ListOptions{}), watchNodes(t, s.Client(), metav1.ListOptions{})
		s.SetOutage(Refuse)
		if event, open := <-events; open {
			t.Errorf("the watch sent %v", event)
		}
		if err := createNode(t.Context(), client, "a"); err == nil {
			t.Error("a write got through")
		}
		addNodes(t, s, "admin", 1)
		if event := <-adminEvents; event.Type != watch.Added {
			t.Errorf("the admin's watch sent %v", event)
		}
		s.SetOutage(Up)
		if err := createNode(t.Context(), client, "a"); err != nil {
			t.Error(err)
		}
	})
}

func TestHangHoldsRequestsAndEvents(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		events := watchNodes(t, client, metav1.ListOptions{})
		s.SetOutage(Hang)
		start := time.Now()
		time.AfterFunc(time.Hour, func() { s.SetOutage(Up) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := createNode(ctx, client, "late"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
		addNodes(t, s, "n", 1)
		if name := (<-events).Object.(*corev1.Node).Name; name != "n0" || time.Since(start) != time.Hour {
			t.Errorf("heard of %s after %s", name, time.Since(start))
		}
	})
}

func TestADeniedVerbIsForbiddenAndReviewedSo(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		s.Deny(Rule{Verb: "create", Resource: "pods/eviction"})
		err := client.PolicyV1().Evictions("default").Evict(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "default"}})
		if want := `pods "a" is forbidden: User "operator" cannot create resource "pods/eviction" in API group "" in the namespace "default"`; !apierrors.IsForbidden(err) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		for subresource, want := range map[string]bool{"eviction": false, "": true} {
			review := &authorizationv1.SelfSubjectAccessReview{}
			review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: subresource}
			review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
			if err != nil || review.Status.Allowed != want {
				t.Errorf("review of %q: %v, %v", subresource, review.Status, err)
			}
		}
		if got := fmt.Sprint(s.Writes()); got != "[{create /api/v1/namespaces/default/pods/a/eviction pods eviction default a false}]" {
			t.Errorf("writes = %s", got)
		}
	})
}

func TestHooksRefuseAWriteOrLoseItsReply(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server, client kubernetes.Interface) {
		s.SetHook(func(Request) error { return apierrors.NewBadRequest("denied by a webhook") })
		if err := createNode(t.Context(), client, "a"); !apierrors.IsBadRequest(err) {
			t.Errorf("got %v, want the hook's refusal", err)
		}
		s.SetHook(nil)
		s.SetAfterHook(func(Request) error { return http.ErrAbortHandler })
		if err := createNode(t.Context(), client, "a"); err == nil || apierrors.IsAlreadyExists(err) {
			t.Errorf("got %v, want a broken connection", err)
		}
		if err := createNode(t.Context(), client, "a"); !apierrors.IsAlreadyExists(err) {
			t.Errorf("got %v, want to find that the write stood", err)
		}
	})
}
