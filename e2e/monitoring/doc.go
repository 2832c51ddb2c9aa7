// Package monitoring tests the alerts, the dashboard and the queries in the docs, with promtool and
// with a real Prometheus that scrapes the guard and its API server.
//
// The tests that run either program have the build tag e2e, and take it from the PATH.
package monitoring
