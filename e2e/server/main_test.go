// Package server tests `atmostone serve` on a real API server: its certificates, its registration, its
// canary, its start and its end.
//
// Helm installs the real chart. There are no kubelets, so a test runs the replicas itself, with the
// Deployment's arguments and the service account's rights. A cluster has one registration, so the tests take turns
// on a few of them.
package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// site is a control plane with its pod network.
type site struct {
	*controlplane.ControlPlane
	pods *podNetwork
}

// sites is enough to overlap the long waits. Each costs some seconds to start.
const sites = 3

var (
	// first serves the tests that do not call takeTurn, which all end before the others begin. Only those may use cluster.
	first   *site
	cluster *controlplane.ControlPlane

	pool = controlplane.NewPool(sites, startSite)
	// turns holds the site of each top-level test, by name.
	turns sync.Map

	started struct {
		sync.Mutex
		stops []func() error
	}
)

func TestMain(m *testing.M) {
	controlplane.RunAtLeast(sites)
	var err error
	if first, err = pool.Take(); err == nil {
		cluster = first.ControlPlane
		pool.Return(first)
		m.Run()
	}
	for _, stop := range started.stops {
		err = errors.Join(err, stop())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func startSite() (*site, error) {
	dir, remove, err := process.TempDir("atmostone-net-")
	if err != nil {
		return nil, err
	}
	s := &site{pods: new(podNetwork)}
	flag, err := s.pods.listen(dir)
	if err == nil {
		s.ControlPlane, err = controlplane.Start(context.Background(), controlplane.Options{APIServerFlags: []string{flag}})
	}
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	started.Lock()
	defer started.Unlock()
	started.stops = append(started.stops, s.Stop, remove)
	return s, nil
}

// takeTurn makes a test parallel, and gives it a site until it ends.
func takeTurn(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s, err := pool.Take()
	testutil.Must(t, err)
	turns.Store(t.Name(), s)
	t.Cleanup(func() { pool.Return(s) })
	return s
}

func siteOf(t *testing.T) *site {
	test, _, _ := strings.Cut(t.Name(), "/")
	if s, ok := turns.Load(test); ok {
		return s.(*site)
	}
	return first
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := siteOf(t).Kubectl(t.Context(), args...)
	testutil.Must(t, err)
	return out
}
