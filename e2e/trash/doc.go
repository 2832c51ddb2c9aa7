// Package trash tests the promise that no disk is lost, with the real controllers, the chart's own rights, and a file on each disk.
// It needs jq, as the runbook does.
package trash
