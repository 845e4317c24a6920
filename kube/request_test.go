package kube_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

func TestReadOnlySendsNoWrite(t *testing.T) {
	embedded(t, kube.Options{ReadOnly: true}, func(l *lab) {
		c, node, pod := l.cluster, l.boot("a"), &model.Pod{Namespace: "default", Name: "web"}
		for _, err := range []error{
			c.EditNode(l.ctx, node, "", func(edit *model.NodeEdit) { edit.Unschedulable = true }),
			c.DeleteNode(l.ctx, node, ""),
			c.Evict(l.ctx, pod, -1),
			c.DeletePod(l.ctx, pod, -1),
			errorOf(c.HoldLease(l.ctx, model.Lease{Name: "pool-a", Job: "job", Duration: time.Minute})),
			c.EditGoal(l.ctx, "a", func(record *model.GoalRecord) { record.Job = "job" }),
			c.DeleteNodeClaims(l.ctx, gatetest.Claim(l, "claim", "")),
			errorOf(c.EnsureToken(l.ctx, model.BootstrapToken{ID: "abc123"})),
			c.DeleteToken(l.ctx, "abc123"),
		} {
			l.fault(model.FaultReadOnly, err)
		}
		equal(l, "writes", len(l.server.Writes()), 0)

		l.server.Deny(kubeapi.Rule{Verb: "update", Resource: "leases"})
		equal(l, "identity", must(c.Identity(l.ctx)), "operator")
		lacking := must(c.Lacks(l.ctx, model.Permission{Verb: "list", Resource: "pods"}, model.Permission{Verb: "update", Resource: "leases"}))
		if len(lacking) != 1 || lacking[0].String() != "update leases in kube-system" {
			l.Errorf("lacking = %v", lacking)
		}
	})
}

func TestAnUnchangedNodeOrGoalIsNotWritten(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		l.ok(l.cluster.EditNode(l.ctx, l.boot("a"), "", func(edit *model.NodeEdit) { edit.Unmark("job", model.AllMarks...) }))
		l.ok(l.cluster.EditGoal(l.ctx, "apps", func(*model.GoalRecord) {}))
		equal(l, "writes", len(l.server.Writes()), 0)
	})
}

func TestRefusalsAreClassedAndNeverRepeated(t *testing.T) {
	status := func(code int32, message string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Message: message}}
	}
	for _, tc := range []struct {
		reply error
		class model.FaultClass
		after time.Duration
	}{
		{apierrors.NewTooManyRequests("Too many requests, please try again later.", 3), model.FaultThrottled, 3 * time.Second},
		{status(429, `admission webhook "drain.example.com" denied the request: the disruption budget of our own is spent`), model.FaultDenied, 0},
		{status(500, `admission webhook "kafka.example.com" denied the request: will be rolled by its operator`), model.FaultDenied, 0},
		{status(500, `Internal error occurred: failed calling webhook "kafka.example.com": context deadline exceeded`), model.FaultTransient, 0},
		{status(403, `poddisruptionbudget.policy "web" is forbidden: pdb disruption budget is negative`), model.FaultBudget, 0},
		{status(409, `Operation cannot be fulfilled on poddisruptionbudgets.policy "web": the object has been modified`), model.FaultConflict, 0},
		{apierrors.NewUnauthorized("Unauthorized"), model.FaultLogin, 0},
	} {
		embedded(t, kube.Options{}, func(l *lab) {
			l.server.SetHook(func(kubeapi.Request) error { return tc.reply })
			fault := l.fault(tc.class, l.cluster.Evict(l.ctx, &model.Pod{Namespace: "default", Name: "web"}, -1))
			equal(l, "message", fault.Message, tc.reply.Error())
			equal(l, "retry after", fault.RetryAfter, tc.after)
			equal(l, "requests", len(l.server.Writes()), 1)
		})
	}
}

func TestOurTimeLimitIsAFaultAndTheCallersIsNot(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		l.server.SetOutage(kubeapi.Hang)
		l.fault(model.FaultUnreachable, errorOf(l.cluster.ListNodes(l.ctx)))
		l.fault(model.FaultUnreachable, l.cluster.DeleteNode(l.ctx, "a", ""))
		ctx, cancel := context.WithTimeout(l.ctx, time.Second)
		defer cancel()
		if err := errorOf(l.cluster.ReadNode(ctx, "a")); !errors.Is(err, context.DeadlineExceeded) {
			l.Errorf("got %v", err)
		}
	})
}

func TestLogHoldsNoSecret(t *testing.T) {
	var log bytes.Buffer
	embedded(t, kube.Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}, func(l *lab) {
		must(l.cluster.EnsureToken(l.ctx, model.BootstrapToken{ID: "abc123", Secret: "0123456789abcdef"}))
	})
	if text := log.String(); !strings.Contains(text, "kube-system/secrets") || strings.Contains(text, "0123456789") || strings.Contains(text, "hunter2") {
		t.Errorf("log = %s", text)
	}
}
