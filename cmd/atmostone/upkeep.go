package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"atmostone.io/atmostone/certs"
	"atmostone.io/atmostone/webhook/registration"
)

const (
	// The steps of a change of CA, in rounds: see certs.KeeperOptions.
	settleRounds = 2
	lingerRounds = 60

	roundTimeout  = 15 * time.Second
	startInterval = time.Second
)

// upkeep keeps the certificate and the registration in step. It polls, since
// two reads by name need neither a cache nor the rights to list and watch.
type upkeep struct {
	keeper    *certs.Keeper
	registrar *registration.Registrar
	interval  time.Duration
	ready     *readiness
	log       *slog.Logger

	registered *registration.State // as last read
	problem    string              // as last logged
}

// awaitCertificate returns once there is a certificate to serve.
func (u *upkeep) awaitCertificate(ctx context.Context) error {
	return u.repeat(ctx, min(u.interval, startInterval), func(ctx context.Context) (bool, error) {
		err := u.keeper.Refresh(ctx, time.Now())
		return u.keeper.Serving(), err
	})
}

// awaitTrust returns once the API server would accept the certificate.
func (u *upkeep) awaitTrust(ctx context.Context) error {
	return u.repeat(ctx, min(u.interval, startInterval), u.round)
}

// run returns when ctx ends.
func (u *upkeep) run(ctx context.Context) error {
	return u.repeat(ctx, u.interval, func(ctx context.Context) (bool, error) {
		_, err := u.round(ctx)
		return false, err
	})
}

// round goes on after an error, since each step can work from what it last saw.
func (u *upkeep) round(ctx context.Context) (trusted bool, err error) {
	refreshErr := u.keeper.Refresh(ctx, time.Now())
	state, syncErr := u.registrar.Sync(ctx, func(registered []byte) []byte { return u.keeper.Bundle(registered, time.Now()) })
	if state != nil {
		u.registered = state
	}
	if u.registered == nil {
		return false, errors.Join(refreshErr, syncErr)
	}
	trustErr := u.keeper.Advance(u.registered.CABundles, time.Now())
	return syncErr == nil && trustErr == nil, errors.Join(refreshErr, syncErr, trustErr)
}

// repeat calls step until it is done or ctx ends. It logs a problem when it
// appears and when it is over, not on every round.
func (u *upkeep) repeat(ctx context.Context, interval time.Duration, step func(context.Context) (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		stepCtx, cancel := context.WithTimeout(ctx, roundTimeout)
		defer cancel()
		done, err := step(stepCtx)
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case err != nil && err.Error() != u.problem:
			u.problem = err.Error()
			u.ready.obstacle.Store(&err)
			u.log.Error("upkeep of the certificate and the registration failed, and will be retried", "error", err)
		case err == nil && u.problem != "":
			u.problem = ""
			u.log.Info("upkeep of the certificate and the registration works again")
		}
		return done, nil
	})
}
