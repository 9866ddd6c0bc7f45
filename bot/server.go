package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/slipway-bot/slipway/internal/config"
	"github.com/slipway-bot/slipway/internal/connect"
	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/kube"
	"github.com/slipway-bot/slipway/internal/metrics"
	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/queue"
	"github.com/slipway-bot/slipway/internal/store"
	"github.com/slipway-bot/slipway/internal/web"
	"github.com/slipway-bot/slipway/render"
)

// server is what all jobs share. Nothing in memory is more than a cache.
type server struct {
	config  *config.Server
	store   *store.Store
	queue   *queue.Queue
	metrics *metrics.Metrics
	pages   *web.Site
	digest  plan.Digester
	pool    *render.Pool
	forges  map[string]forge.Forge
	clients map[identity]*kube.Client
	trees   *expirable.LRU[string, *plan.Tree]
	closers []func()

	mu    sync.Mutex
	repos map[string]*repo
}

// identity is a cluster as one user sees it.
type identity struct{ cluster, impersonate string }

func open(ctx context.Context, settings *config.Server) (_ *server, err error) {
	rendering := render.Config{AllowRemote: settings.AllowRemote, Helm: settings.EnableHelm, CacheDir: filepath.Join(settings.DataDir, "remotes")}
	s := &server{
		config: settings, pool: render.NewPool(rendering), trees: expirable.NewLRU[string, *plan.Tree](6, nil, 10*time.Minute),
		forges: map[string]forge.Forge{}, clients: map[identity]*kube.Client{}, repos: map[string]*repo{}, metrics: metrics.New(),
	}
	s.closers = append(s.closers, s.pool.Close)
	if err := errors.Join(s.connect(), s.lockDataDir()); err != nil {
		s.close()
		return nil, err
	}
	if s.store, err = store.Open(ctx, settings.DataDir, settings.DatabaseURL); err == nil {
		s.closers = append(s.closers, func() { _ = s.store.Close() }) // all that matters is committed
		s.shareLimits()
		if s.queue, err = queue.New(ctx, s.store, s.lanes()); err == nil {
			err = s.loadKey(ctx)
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.pages = web.New(settings, s.store, s.forges)
	s.exposeMetrics()
	return s, nil
}

func (s *server) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (s *server) connect() (err error) {
	for _, entry := range s.config.Forges {
		left := func(remaining int) { s.metrics.RateLimit.WithLabelValues(entry.Name).Set(float64(remaining)) }
		if s.forges[entry.Name], err = connect.Forge(entry, left); err != nil {
			return err
		}
	}
	for _, cluster := range s.config.Clusters {
		limit := kube.NewLimit(cluster.RequestsPerSecond)
		for _, entry := range s.config.Repositories {
			if who := (identity{cluster.Name, entry.Impersonate}); slices.Contains(entry.Clusters, cluster.Name) && s.clients[who] == nil {
				if s.clients[who], err = connect.Cluster(cluster, entry.Impersonate, limit); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// lockDataDir keeps a second process from the mirrors and from SQLite's jobs.
func (s *server) lockDataDir() error {
	if err := os.MkdirAll(s.config.DataDir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(s.config.DataDir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = file.Close() }) // nothing was written
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another Slipway is using %s: give each its own dataDir (%w)", s.config.DataDir, err)
	}
	return nil
}

// loadKey finds the key of the digests, and makes sure that it is the one the database was written with.
func (s *server) loadKey(ctx context.Context) error {
	key, file := s.config.Key, filepath.Join(s.config.DataDir, "key")
	if key == "" {
		text, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			text = []byte(rand.Text() + rand.Text() + "\n")
			err = writeDurably(file, text)
		}
		if err != nil {
			return err
		}
		key = strings.TrimSpace(string(text))
	}
	s.digest = plan.Digester(key)
	stored, err := s.store.Pin(ctx, "key", s.digest.Sum("key"))
	if err == nil && stored != s.digest.Sum("key") {
		return fmt.Errorf("the database was written with another key: restore %s, or give that key by keyFile or keyEnv", file)
	}
	return err
}

func writeDurably(name string, text []byte) error {
	file, err := os.OpenFile(name+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
