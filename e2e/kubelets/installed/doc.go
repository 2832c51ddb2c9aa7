// Package installed runs the guard as users do, from its image and its chart, on real kubelets. It
// then does to it what a year in production would, under a stream of force deletes that must never
// be admitted. That includes upgrades, rollbacks, and renewals by the real cert-manager.
//
// Its tests have the build tag e2e, and need Linux, root and buildah. `make e2e` runs them, except for those named
// ForARelease, which `make test-release` runs.
package installed
