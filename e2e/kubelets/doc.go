// Package kubelets proves the guard's promise on real kubelets, by watching who writes to a shared file.
//
// Its tests have the build tag e2e, and need Linux and root. Run them with `make e2e`.
package kubelets
