package ops

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/option"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testPool = model.PoolRef{Cluster: model.ClusterRef{Name: "prod", Context: "lab", Server: "https://prod"}, Name: "apps"}

// world is a cluster that keeps Leases and a list of the writes that it took.
type world struct {
	Cluster
	mu     sync.Mutex
	down   error
	leases map[string]model.Lease
	writes []string
	undone bool
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) written() (writes []string) {
	w.set(func() { writes = slices.Clone(w.writes) })
	return writes
}

func (w *world) Identity(context.Context) (string, error) { return "admin", nil }

func (w *world) Lacks(context.Context, ...model.Permission) ([]model.Permission, error) {
	return nil, nil
}

func (w *world) WatchFault() error { return nil }

func (w *world) Ping(context.Context) (err error) {
	w.set(func() { err = w.down })
	return err
}

func (w *world) ListLeases(context.Context) (leases []model.Lease, _ error) {
	w.set(func() {
		for _, lease := range w.leases {
			leases = append(leases, lease)
		}
	})
	return leases, nil
}

func (w *world) ReadLease(_ context.Context, name string) (lease model.Lease, _ error) {
	w.set(func() { lease = w.leases[name] })
	return lease, nil
}

func (w *world) HoldLease(_ context.Context, lease model.Lease) (held model.Lease, err error) {
	w.set(func() {
		held, err = w.leases[lease.Name], w.down
		switch {
		case err != nil:
			return
		case held.SameHolder(lease):
			lease.Acquired = held.Acquired
		case !held.Yields(lease, time.Now()):
			return
		default:
			lease.Acquired = time.Now()
		}
		w.leases[lease.Name], held = lease, lease
	})
	return held, err
}

func (w *world) ReleaseLease(_ context.Context, lease model.Lease) error {
	w.set(func() {
		if w.leases[lease.Name].SameHolder(lease) {
			delete(w.leases, lease.Name)
		}
	})
	return nil
}

const stepTime = 10 * time.Second

// counting is a job that takes the pool and makes one write every stepTime.
func (w *world) counting() Definition {
	return Define(Recipe[createRequest, int]{
		Observe: func(context.Context, *Job, int) Result { return Result{} },
		Bind: func(r *createRequest, _ []*model.Pool) Params {
			return Params{Names: option.Text(&r.Pool), Options: option.List{{Name: "count", Value: option.Int(&r.Count)}}}
		},
		Plan: func(_ context.Context, _ *Env, request createRequest, plan *Plan) (int, error) {
			plan.AddCluster(testPool.Cluster)
			plan.Locks = append(plan.Locks, testPool)
			plan.Targets = append(plan.Targets, Target{Name: "apps", Action: "count"})
			return request.Count, nil
		},
		Run: func(ctx context.Context, job *Job, count int) error {
			_, err := job.TakePool(ctx, testPool)
			for i := 0; i < count && err == nil; i++ {
				target := fmt.Sprint(i)
				job.Count(i, count)
				if write, _ := job.Written("count", target); write.Accepted() {
					continue
				}
				if err = Sleep(ctx, stepTime); err == nil {
					_, err = job.Do(ctx, Intent{Action: "count", Target: target}, func(context.Context) (model.Receipt, error) {
						w.set(func() { w.writes = append(w.writes, target) })
						return model.Receipt{RequestID: "request-" + target}, nil
					})
				}
			}
			return err
		},
		Undo: func(ctx context.Context, _ *Job, _ int) error {
			err := Sleep(ctx, stepTime)
			w.set(func() { w.undone = err == nil })
			return err
		},
	})
}

// once is a job that runs one function.
func once(run func(context.Context, *Job) error) Definition {
	return Define(Recipe[syncRequest, bool]{
		Observe: func(context.Context, *Job, bool) Result { return Result{} },
		Plan: func(_ context.Context, _ *Env, _ syncRequest, plan *Plan) (bool, error) {
			plan.Standing = true
			return true, nil
		},
		Run: func(ctx context.Context, job *Job, _ bool) error { return run(ctx, job) },
	})
}

type fixture struct {
	*testing.T
	*world
	dir      string
	journals journal.Store
}

func newFixture(t *testing.T, w *world) fixture {
	dir := t.TempDir()
	return fixture{t, w, dir, journal.NewFileStore(dir)}
}

func inBubble(t *testing.T, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(newFixture(t, &world{leases: map[string]model.Lease{}}))
	})
}

// engine stands for one process on the fixture's state directory.
func (f fixture) engine(more ...Definition) *Engine {
	engine := NewEngine(Env{
		Connect: func(model.ClusterRef) (Cluster, error) { return f.world, nil },
		Fleet:   store.New(store.Options{}), StateDir: f.dir, Operator: "ops@host",
	}, f.journals, append(more, f.counting())...)
	f.Cleanup(func() { engine.Shutdown() })
	return engine
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) start(engine *Engine, request Request) string {
	f.Helper()
	plan, err := engine.Plan(f.Context(), request)
	f.must(err)
	id, err := engine.Start(plan)
	f.must(err)
	return id
}

func (f fixture) send(engine *Engine, id string, verb Verb) {
	f.Helper()
	f.must(engine.Send(f.Context(), id, Control{Verb: verb}))
}

// after lets virtual time pass and the jobs come to rest.
func (f fixture) after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f fixture) expect(engine *Engine, id string, want State) Status {
	f.Helper()
	status, err := engine.Status(id)
	f.must(err)
	if status.State != want {
		f.Fatalf("job is %s (%s), want %s", status.State, status.Error, want)
	}
	return status
}

func (f fixture) finish(engine *Engine, id string, want State) Status {
	f.Helper()
	_, err := engine.Follow(f.Context(), id, func(Status) {})
	f.must(err)
	return f.expect(engine, id, want)
}

func (f fixture) expectWrites(want ...string) {
	f.Helper()
	if got := f.written(); !slices.Equal(got, want) {
		f.Fatalf("writes are %q, want %q", got, want)
	}
}

type createRequest struct {
	Pool  string
	Count int
}

func (createRequest) Kind() Kind { return "create" }

type syncRequest struct {
	Pool string
}

func (syncRequest) Kind() Kind { return "sync" }
