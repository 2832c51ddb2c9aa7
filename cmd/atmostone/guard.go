package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"atmostone.io/atmostone/webhook/canary"
)

const (
	pollInterval = 20 * time.Millisecond
	// firstCanaryTimeout is how long a guard outside the cluster holds back its
	// readiness for the API server to pick up the new registration.
	firstCanaryTimeout = 10 * time.Second
)

// guard is the life of the process: the order in which its parts start and stop.
type guard struct {
	options *serveOptions
	log     *slog.Logger
	server  ctrlwebhook.Server
	upkeep  upkeep
	canary  *canary.Monitor
	ready   readiness
	created bool // whether the registration is this process's to remove
}

// run returns after ctx has ended or a part has failed, once all have stopped.
func (g *guard) run(ctx context.Context, statusListener net.Listener, status http.Handler) error {
	// A signal, or a server that fails, ends working. Serving ends last.
	servers, working := errgroup.WithContext(ctx)
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	servers.Go(func() error { return serveStatus(serving, statusListener, status) })

	var workErr error
	if g.upkeep.awaitCertificate(working) == nil {
		servers.Go(func() error { return g.serveWebhook(serving) })
		if err := g.work(working); working.Err() == nil {
			workErr = err
		}
	}
	leaveErr := g.leave(ctx)
	stopServing()
	return errors.Join(servers.Wait(), workErr, leaveErr)
}

func (g *guard) serveWebhook(ctx context.Context) error {
	if err := g.server.Start(ctx); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	return nil
}

// work registers the guard and keeps it registered until ctx ends. It waits for
// the server to listen, so that a guard that cannot start blocks no request.
func (g *guard) work(ctx context.Context) error {
	listening := g.server.StartedChecker()
	if err := poll(ctx, func(context.Context) error { return listening(&http.Request{}) }); err != nil {
		return err
	}
	register := g.upkeep.awaitTrust
	if g.options.address.outsideCluster() {
		register = g.registerURL
	}
	if err := register(ctx); err != nil {
		return err
	}
	g.ready.started.Store(true)
	g.log.Info("ready")

	var monitor sync.WaitGroup
	defer monitor.Wait()
	monitor.Go(func() { g.canary.Run(ctx) })
	return g.upkeep.run(ctx)
}

// registerURL is for a guard outside the cluster. Somebody is watching it start,
// so it fails where a pod would wait and try again.
func (g *guard) registerURL(ctx context.Context) error {
	// A signal must not cut off a write, or nobody would know whether it happened.
	writeCtx, cancelWrite := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
	defer cancelWrite()
	if err := g.upkeep.registrar.Create(writeCtx); err != nil {
		return err
	}
	g.created = true
	if _, err := g.upkeep.round(writeCtx); err != nil {
		return err
	}

	canaryCtx, cancelCanary := context.WithTimeout(ctx, firstCanaryTimeout)
	defer cancelCanary()
	if poll(canaryCtx, g.canary.Check) != nil && ctx.Err() == nil {
		g.log.Warn("registered, but no canary has arrived: check that the API server can reach the URL", "url", g.options.address.url.String())
	}
	return ctx.Err()
}

// leave makes the API server stop calling, while the server still answers.
// ctx has ended if the cause is a signal, and not if it is a failure.
func (g *guard) leave(ctx context.Context) error {
	g.ready.leaving.Store(true)
	if ctx.Err() != nil && g.ready.started.Load() {
		g.log.Info("shutting down", "delay", g.options.shutdownDelay.String())
		time.Sleep(g.options.shutdownDelay)
	}
	if !g.created {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
	defer cancel()
	return g.upkeep.registrar.Remove(ctx)
}

// poll returns nil once check does, or an error when ctx ends.
func poll(ctx context.Context, check func(context.Context) error) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		return check(ctx) == nil, nil
	})
}
