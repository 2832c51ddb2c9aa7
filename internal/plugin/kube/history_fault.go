package kube

import (
	"errors"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// HistoryFault parts a store's error into its cause and its cure, so that a printer can aim the command at the right cluster.
func HistoryFault(store history.Store, err error) (cause string, cure runbook.Step) {
	ref := kinds.ConfigMap.Ref(store.Namespace, history.Name)
	switch {
	case errors.Is(err, history.ErrMissing):
		return history.ErrMissing.Error(), runbook.Do("Upgrade the release or apply the manifests again, which makes an empty history.")
	case errors.Is(err, history.ErrLater):
		return history.ErrLater.Error(), runbook.Do("A later version wrote the history. Upgrade the plugin, and the guard if it was rolled back.")
	case errors.Is(err, history.ErrCorrupt):
		return history.ErrCorrupt.Error(), runbook.Do("Save a copy of the history, then empty it:", ref.Kubectl("get", "-o", "yaml"), ref.Kubectl("patch", "-p", `{"data":null}`))
	}
	return Cause(err), runbook.Do("Reading the history needs get on " + store.String() + ", and marking it needs update.")
}
