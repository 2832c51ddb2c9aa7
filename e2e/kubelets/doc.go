// Package kubelets proves the guard's promise on real kubelets, by watching who writes to a shared file.
//
// Its tests have the build tag e2e, and need Linux and root. `make e2e` runs them, except for those named
// ForARelease, which `make test-release` runs.
package kubelets
