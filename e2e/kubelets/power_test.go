//go:build e2e

package kubelets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/e2e/internal/prometheus"
	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// To Kubernetes and to the witness, a machine that is cut off looks like one that is off. Its BMC knows better.
func TestPowerTellsACutOffMachineFromOneThatIsOff(t *testing.T) {
	t.Parallel()
	const on = "Its power was on at"
	c := newCluster(t, rig.Options{Nodes: 2})
	s := &set{namespace: "db", home: c.Nodes[0]}
	server := prometheus.ForTest(t, c.Command, c.startBMC(t, s.home))
	c.deploy(t, s)
	guard.ForTest(t, c.ControlPlane, guard.Options{
		Config: fmt.Sprintf(`power: {prometheus: {url: %q, selector: 'ipmi_chassis_power_state{node="${node}"}'}}`, server.URL),
	})
	c.cutOffHomes(t)

	// The taint is sent for real only once nothing but power can refuse it.
	taint := "taint node " + s.home.Name + " " + outOfService
	testutil.Await(t, "power to be the only sign of life", func(context.Context) error {
		out, _ := c.try(t, taint+" --dry-run=server")
		if !strings.Contains(out, on) || !strings.Contains(out, "did not answer") || strings.Contains(out, "its Lease") {
			return fmt.Errorf("kubectl said: %s", out)
		}
		return nil
	})
	t.Log(c.refusal(t, "%s", taint))
	if out, err := c.release(t, s.home); !errors.As(err, new(*exec.ExitError)) || !strings.Contains(out, on) {
		t.Errorf("want release to fail and say %q, got %v:\n%s", on, err, out)
	}
	s.expectUntouched(t)
	s.journal().expectTurns(t, s.first)

	testutil.Must(t, s.home.PowerOff(t.Context()))
	s.expectReleased(t)
}

// The files of a simulated BMC, and of its exporter.
const (
	bmcLAN = `name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 %d
  priv_limit admin
  allowed_auths_user md5
  allowed_auths_admin md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "sh %s"
user 2 true "monitor" "monitor" admin 10 md5
`
	bmcBoard = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
`
	// The rig keeps a node's link, up or down, for as long as the node has power.
	bmcChassis = "if ip link show %s >/dev/null 2>&1; then echo power:1; else echo power:0; fi"

	exporterModules = "modules: {default: {user: monitor, pass: monitor, driver: LAN_2_0, workaround_flags: [opensesspriv], collectors: [chassis]}}"
	scrapeBMC       = `scrape_configs:
  - {job_name: ipmi, scrape_interval: 2s, metrics_path: /ipmi, params: {target: [%q]}, static_configs: [{targets: [%q], labels: {node: %s}}]}`
)

// startBMC gives the node a BMC and the real exporter, and returns a configuration by which Prometheus scrapes them.
func (c cluster) startBMC(t *testing.T, node *rig.Node) string {
	t.Helper()
	dir := t.TempDir()
	file := func(name, text string) string {
		path := filepath.Join(dir, name)
		testutil.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	start := func(program string, args ...string) *process.Process {
		path := testutil.Installed(t, program, "freeipmi-tools openipmi prometheus-ipmi-exporter")
		running, err := process.Start(c.Command(context.WithoutCancel(t.Context()), path, args...), filepath.Join(dir, program+".log"))
		testutil.Must(t, err)
		t.Cleanup(running.Kill)
		return running
	}
	// Nothing else has these ports, since the rig's network is its own.
	const bmcPort, exporterPort = 623, 9290
	bmc, address := process.Loopback(bmcPort), process.Loopback(exporterPort)

	lan := fmt.Sprintf(bmcLAN, bmcPort, file("chassis.sh", fmt.Sprintf(bmcChassis, node.Name)))
	start("ipmi_sim", "-n", "-c", file("lan.conf", lan), "-f", file("board.emu", bmcBoard), "-s", dir)
	exporter := start("prometheus-ipmi-exporter", "--config.file", file("exporter.yaml", exporterModules), "--web.listen-address", address)
	testutil.Must(t, exporter.Await(t.Context(), func(ctx context.Context) error {
		page, err := c.Get(ctx, "http://"+address+"/ipmi?target="+bmc)
		if err == nil && !strings.Contains(page, "ipmi_chassis_power_state 1") {
			err = fmt.Errorf("the exporter says:\n%s", page)
		}
		return err
	}))
	return fmt.Sprintf(scrapeBMC, bmc, address, node.Name)
}
