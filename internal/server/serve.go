package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"

	"atmostone.io/atmostone/certs"
	"atmostone.io/atmostone/internal/cluster"
	"atmostone.io/atmostone/internal/config"
	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/webhook"
	"atmostone.io/atmostone/webhook/registration"
)

// serve builds the guard's parts and runs them until ctx ends.
func serve(ctx context.Context, o *serveOptions, out io.Writer) error {
	limitMemory()
	if !o.pprof {
		runtime.MemProfileRate = 0 // Its tables take a megabyte.
	}
	metrics := newMetrics()
	log, flushLog := newLog(out, metrics)
	defer flushLog()
	account := &account{spareFile: o.spareToken}
	ready := &readiness{rejected: func() bool { return account.rejectedFor() > rejectedRounds*o.syncInterval }}

	// What can be wrong with the input is found before anything is started.
	cfg, err := config.Load(o.config)
	if err != nil {
		return err
	}
	rc, err := loadRESTConfig(o.kubeconfig)
	if err != nil {
		return err
	}
	rc.Wrap(account.wrap)
	core, admission, err := newClients(rc)
	if err != nil {
		return err
	}

	// The certificate, the registration, and the canary that tests them both.
	keep := &syncer{
		keeper: certs.NewKeeper(certs.KeeperOptions{
			Source: o.certificateSource(core),
			Settle: settleRounds * o.syncInterval, Linger: lingerRounds * o.syncInterval,
			Log: log, Metrics: metrics,
		}),
		registrar: registration.NewRegistrar(registration.Options{
			Client:   admission.ValidatingWebhookConfigurations(),
			Entries:  registration.Entries(cfg, o.address.client()),
			Revision: o.revision, ObserveOnly: o.observeOnly, RollingOut: rollingOut(core, o.address),
			Log: log, Metrics: metrics,
		}),
		interval: o.syncInterval, ready: ready, log: log,
	}
	monitor := registration.NewCanaryMonitor(registration.CanaryOptions{
		Client: core, Namespace: registration.CanaryNamespace(o.address.client()), Interval: o.canaryInterval,
		Log: log, Metrics: metrics,
	})

	// The webhook. It goes on deciding and recording during the shutdown.
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRecording()
	power, err := cluster.NewPowerReader(cfg.Power, log, metrics)
	if err != nil {
		return err
	}
	live, err := cluster.New(rc, cluster.Options{Power: power})
	if err != nil {
		return err
	}
	events, err := webhook.NewEvents(recording, rc, webhook.DecisionEventsPerSecond)
	if err != nil {
		return err
	}
	recorder, watcher, err := newHistory(rc, o.address, history.WatcherOptions{
		Events: events, Log: log, Metrics: metrics, OrdinaryLabels: cfg.OrdinaryLabels(),
	})
	if err != nil {
		return err
	}
	keeper, sweeper, err := newTrash(recording, rc, trash.Options{
		Config: cfg, Interval: o.sweepInterval, History: recorder, Log: log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	handler := webhook.NewHandler(webhook.Options{
		Config: cfg, Cluster: live, Log: log, Metrics: metrics, Events: events, History: recorder, Trash: keeper,
	})
	defer handler.Wait()
	server, err := webhook.NewServer(webhook.ServerOptions{
		Listen: o.listen, GetCertificate: keep.keeper.GetCertificate,
		ClientCAFile: o.clientCAFile, ClientNames: o.clientNames,
	}, ready.shedConnections(keep.registrar.Protect(handler)))
	if err != nil {
		return err
	}

	statusListener, err := net.Listen("tcp", o.metricsListen)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	log.Info("starting", "version", config.Version(), "cluster", rc.Host, "listen", o.listen, "metricsListen",
		statusListener.Addr().String())
	if cfg.GKEAutopilot {
		log.Warn(policy.AutopilotGaps)
	}
	register := runnable{name: "registration", start: keep.awaitTrust}
	if o.address.outsideCluster() {
		register = temporaryRegistration(keep, monitor, o.address.url.String())
	}
	return lifecycle{log: log, metrics: metrics, parts: []runnable{
		statusPart(statusListener, statusHandler(metrics, ready, o.pprof)),
		{name: "certificate", start: keep.awaitCertificate},
		background("history", recorder.Run),
		webhookPart(server),
		register,
		readinessPart(ready, o.shutdownDelay, log),
		background("sync", keep.run),
		background("overlaps", watcher.Run),
		background("trash", sweeper.Run),
		background("canary", monitor.Run),
	}}.run(ctx)
}
