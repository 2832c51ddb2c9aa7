package server

import (
	"os"
	"path/filepath"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestAReplicaOutlivesItsServiceAccount(t *testing.T) {
	site := takeTurn(t)
	i := install(t, "")
	spare := filepath.Join(t.TempDir(), "token")
	renewSpare := func() {
		account, err := site.ServiceAccount(t.Context(), i.Namespace, name)
		testutil.Must(t, err)
		testutil.Must(t, os.WriteFile(spare, []byte(account.Config.BearerToken), 0o600))
	}
	renewSpare()
	r := i.start(t, "--spare-token="+spare)

	kubectl(t, "delete", "serviceaccount", name, "-n", i.Namespace)
	i.upgrade(t, "")
	r.awaitUnready(t, "rejects this pod's token")

	renewSpare()
	testutil.Await(t, "the replica to be ready again", r.readyz)
	r.awaitMetric(t, "atmostone_canary_success", 1)
}
