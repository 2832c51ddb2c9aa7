//go:build e2e

package kubelets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/manual"
	"atmostone.io/atmostone/internal/dev/programs"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const helm3, helm4 = programs.Helm3, programs.Helm

// checkHelm follows the runbook with the release pg.
func (c cluster) checkHelm(t *testing.T, version programs.Program) {
	namespace, dir := "of-"+string(version), t.TempDir()
	testutil.Must(t, os.CopyFS(filepath.Join(dir, "chart"), fstest.MapFS{
		"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: pg, version: 1.0.0}")},
		"templates/app.yaml": {Data: []byte("{{ if not .Values.dropped }}\n" + fmt.Sprintf(app, namespace) + "{{ end }}")},
	}))
	helm, err := programs.Path(t.Context(), version)
	testutil.Must(t, err)
	// sh takes a script about the namespace db.
	sh := func(script string) (string, error) {
		return c.script(t, dir, strings.NewReplacer("-n db", "-n "+namespace, "namespace/db", "namespace/"+namespace).Replace(script), helm)
	}
	must := func(script string) string {
		t.Helper()
		out, err := sh(script)
		testutil.Must(t, err)
		return out
	}
	must("helm -n db install pg ./chart --create-namespace")
	disks := c.writeRows(t, namespace)

	must("helm -n db uninstall pg --kube-as-user system:serviceaccount:ci:deployer --kube-as-group system:masters")
	for _, disk := range disks {
		disk.awaitTrashed(t)
	}
	must(runbook(t, "After helm uninstall"))
	c.awaitRows(t, namespace, oldRows)
	expectWords(t, must("helm -n db get manifest pg"), "name: uploads")
	must("helm -n db upgrade pg ./chart")

	t.Log("in a protected namespace, the uninstall is refused half way")
	c.do(t, "label namespace %s atmostone.io/protect=true", namespace)
	testutil.Await(t, "the set to own its claim again", c.says("-n "+namespace+" get pvc data-pg-0 -o jsonpath={.metadata.ownerReferences[0].name}", "pg"))
	if out, err := sh("helm -n db uninstall pg"); err == nil {
		t.Fatalf("it was not refused:\n%s", out)
	}
	expectWords(t, must("helm -n db status pg"), "STATUS: uninstalling")
	if secret := c.do(t, "-n %s get secret pg --ignore-not-found -o name", namespace); secret != "" {
		t.Errorf("the release still has %s", secret)
	}
	must(runbook(t, "After a refused helm uninstall"))
	expectWords(t, must("helm -n db status pg"), "STATUS: deployed")
	c.do(t, "-n %s get secret pg", namespace)

	t.Log("an upgrade that drops the set and the claim leaves them, and only Helm 4 says so")
	if out, err := sh("helm -n db upgrade pg ./chart --set dropped=true"); (err != nil && guard.Refused(out)) != (version == helm4) {
		t.Errorf("the upgrade gave %v:\n%s", err, out)
	}
	c.awaitRows(t, namespace, oldRows)
}

func (c cluster) script(t *testing.T, dir, script string, tools ...string) (string, error) {
	return guard.Script(t.Context(), c.ControlPlane, dir, script, tools...)
}

func runbook(t *testing.T, heading string) string {
	t.Helper()
	commands, err := manual.LostDisk.Block("sh", heading)
	testutil.Must(t, err)
	return commands
}
