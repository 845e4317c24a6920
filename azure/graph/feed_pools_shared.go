package graph

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// mostAskedSingly is how many pools of a subscription each get their own question. AKS allows
	// 60 at once and then one a second, and the console leaves half of those to jobs.
	mostAskedSingly = 25
	// sharedFor outlasts a round of reads, and is short enough for a refresh to ask again.
	sharedFor = time.Minute
	// triesPerCluster is how many of a cluster's pools are asked before its others take their failure.
	triesPerCluster = 2
	// clustersPerKind is how many clusters fail before the pools of the rest take their failure.
	clustersPerKind = 3
)

// ImageCache keeps the latest images between processes. It is safe for concurrent use.
type ImageCache interface {
	// Load returns an empty image if it has none.
	Load(ctx context.Context, kind string) (image model.Image, read time.Time)
	Save(ctx context.Context, kind string, image model.Image, read time.Time)
}

// imageKinds gives the same text to the pools that AKS offers one latest image. It leaves out those
// of a subscription that has few, since AKS does not promise that like pools get the same answer.
func imageKinds(pools []*model.Pool) map[*model.Pool]string {
	asked := func(pool *model.Pool) bool { return pool.Kind.Has(model.MadeByAKS) && hasFacts(pool) }
	subscription := func(pool *model.Pool) string { return strings.ToLower(pool.Cluster.ID.Subscription()) }
	counts, kinds := map[string]int{}, map[*model.Pool]string{}
	for _, pool := range pools {
		if asked(pool) {
			counts[subscription(pool)]++
		}
	}
	for _, pool := range pools {
		if asked(pool) && counts[subscription(pool)] > mostAskedSingly && pool.Agent != nil && pool.Agent.Image != "" {
			minor := pool.Agent.Version[:max(strings.LastIndexByte(pool.Agent.Version, '.'), 0)]
			kinds[pool] = strings.Join([]string{subscription(pool), pool.Location, string(pool.Agent.Image.Family()), minor, pool.NodeOSChannel}, " ")
		}
	}
	return kinds
}

// sharedImages asks AKS once for each kind of pool.
type sharedImages struct {
	cache ImageCache // may be nil

	mu    sync.Mutex
	kinds map[string]*sharedImage
}

type sharedImage struct {
	turn chan struct{} // held while the fields below are used

	image    model.Image
	read     time.Time
	until    time.Time                 // when the image has to be read again
	failures map[model.ID]imageFailure // by cluster, since the last answer
}

type imageFailure struct {
	err   error
	at    time.Time
	tries int
}

// failureFor is the failure since that time that spares a cluster's pool its question, or nil.
// A denial says nothing of another cluster, since a role can be given on each.
func (s *sharedImage) failureFor(cluster model.ID, since time.Time) error {
	failing := 0
	for id, failure := range s.failures {
		if !failure.at.After(since) {
			continue
		}
		denied := model.ClassOf(failure.err) == model.FaultForbidden
		if !denied {
			failing++
		}
		if id == cluster && (denied || failure.tries >= triesPerCluster) || failing >= clustersPerKind {
			return failure.err
		}
	}
	return nil
}

// of returns the latest image of a kind of pool and when it was read. It calls ask unless another pool just has.
func (s *sharedImages) of(ctx context.Context, kind string, cluster model.ID, ask func() (model.Image, error)) (model.Image, time.Time, error) {
	began, shared := time.Now(), s.kind(kind)
	select {
	case shared.turn <- struct{}{}:
		defer func() { <-shared.turn }()
	case <-ctx.Done():
		return "", time.Time{}, ctx.Err()
	}
	if shared.read.IsZero() && s.cache != nil {
		if image, read := s.cache.Load(ctx, kind); image != "" && !read.After(began) && began.Sub(read) < imagesEvery-sharedFor {
			shared.image, shared.read, shared.until = image, read, began.Add(sharedFor)
		}
	}
	if began.Before(shared.until) {
		return shared.image, shared.read, nil
	}
	if err := shared.failureFor(cluster, began.Add(-time.Second)); err != nil {
		return "", time.Time{}, err
	}
	read := time.Now()
	image, err := ask()
	switch class := model.ClassOf(err); {
	case err == nil && image != "":
		shared.image, shared.read, shared.until = image, read, time.Now().Add(sharedFor)
		clear(shared.failures)
		if s.cache != nil {
			s.cache.Save(ctx, kind, image, read)
		}
	case err != nil && class != model.FaultNotFound && class != model.FaultInvalid: // those two are about the one pool
		shared.failures[cluster] = imageFailure{err, time.Now(), shared.failures[cluster].tries + 1}
	}
	return image, read, err
}

func (s *sharedImages) kind(name string) *sharedImage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kinds[name] == nil {
		s.kinds[name] = &sharedImage{turn: make(chan struct{}, 1), failures: map[model.ID]imageFailure{}}
	}
	return s.kinds[name]
}
