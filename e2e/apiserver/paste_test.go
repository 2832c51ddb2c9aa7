package apiserver_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"atmostone.io/atmostone/e2e/internal/cases"
	"atmostone.io/atmostone/e2e/internal/controlplane"
	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
)

// commands splits a denial's commands into those of the safe way and those of the override.
func commands(denial string) (safeWay, override []string) {
	var step []string
	flush := func() {
		if len(step) > 0 && strings.Contains(step[len(step)-1], "-risk=true") {
			override = append(override, step...)
		} else {
			safeWay = append(safeWay, step...)
		}
		step = nil
	}
	for line := range strings.Lines(denial) {
		if command, ok := strings.CutPrefix(line, "  "); ok {
			step = append(step, strings.TrimSpace(command))
		} else {
			flush()
		}
	}
	flush()
	return safeWay, override
}

func paste(t *testing.T, cluster *controlplane.ControlPlane, command string) (string, error) {
	t.Helper()
	// These two wait for a kubelet, and this cluster has none.
	switch {
	case strings.HasSuffix(command, " --now"):
		command += " --wait=false"
	case strings.Contains(command, " drain "):
		command += " --dry-run=server"
	case strings.HasPrefix(command, "kubectl atmostone purge "):
		command += " --yes"
	}
	return guard.Script(t.Context(), cluster, "", command)
}

// checkOverride goes on from a real pass, since a denial leaves its scene as it was.
func checkOverride(t *testing.T, cluster *controlplane.ControlPlane, p pass) {
	pasted := map[string]bool{}
	each(t, p.denied(), func(t *testing.T, s *cases.Scene) {
		denial := p.results[s].Refusal
		_, override := commands(denial)
		if len(override) == 0 {
			// There is no command where no acknowledgement helps, or where the object does not exist yet.
			noOverride := s.Want.Reason == policy.ReasonAckInTemplate || s.Want.Rule == policy.RuleFence || strings.Contains(denial, "out of the manifest")
			if !noOverride && !strings.Contains(denial, "On a Ready node, the annotation") && !strings.Contains(denial, "metadata.annotations.") {
				t.Fatalf("no override in:\n%s", denial)
			}
			return
		}
		for _, command := range override {
			form := strings.ReplaceAll(command, s.Name, "")
			if pasted[form] && annotate(t, cluster, command) {
				continue
			}
			pasted[form] = true
			if output, err := paste(t, cluster, command); err != nil {
				t.Fatalf("%s: %v\n%s", command, err, output)
			}
		}
		wantDenied(t, play(t, s, cases.Real), false)
	})
}

var (
	plainAnnotate = regexp.MustCompile(`^kubectl (?:-n (\S+) )?annotate (\S+) (\S+) ([a-z-]+)=true$`)
	plurals       = map[string]string{
		"pod": "pods", "node": "nodes", "namespace": "namespaces", "pvc": "persistentvolumeclaims", "pv": "persistentvolumes",
	}
)

// annotate sends the request of a plain kubectl annotate, and saves kubectl's slow start. It returns false for any other
// command, and where the object has that annotation, which kubectl may refuse to overwrite.
func annotate(t *testing.T, cluster *controlplane.ControlPlane, command string) bool {
	t.Helper()
	words := plainAnnotate.FindStringSubmatch(command)
	if words == nil || plurals[words[2]] == "" {
		return false
	}
	namespace, resource, name, key := words[1], corev1.SchemeGroupVersion.WithResource(plurals[words[2]]), words[3], words[4]
	config := rest.CopyConfig(cluster.Config)
	config.WarningHandler = rest.NoWarnings{}
	client := metadata.NewForConfigOrDie(config).Resource(resource).Namespace(namespace)
	object, err := client.Get(t.Context(), name, metav1.GetOptions{})
	testutil.Must(t, err)
	if metav1.HasAnnotation(object.ObjectMeta, key) {
		return false
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, key)
	_, err = client.Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-annotate"})
	testutil.Must(t, err)
	return true
}

// oneForEachSafeWay leaves out the cases whose reason and advice an earlier one has.
func oneForEachSafeWay(p pass) (distinct []cases.Case) {
	seen := map[string]bool{}
	for _, s := range p.denied() {
		safeWay, _ := commands(p.results[s].Refusal)
		advice := string(s.Want.Reason) + strings.ReplaceAll(strings.Join(safeWay, "\n"), s.Name, "")
		if !seen[advice] {
			seen[advice], distinct = true, append(distinct, s.Case)
		}
	}
	return distinct
}

func checkSafeWay(t *testing.T, cluster *controlplane.ControlPlane, scenes []*cases.Scene) {
	each(t, scenes, func(t *testing.T, s *cases.Scene) {
		result := play(t, s, cases.Real)
		wantDenied(t, result, true)
		safeWay, _ := commands(result.Refusal)
		for _, command := range safeWay {
			fences := strings.Contains(command, "kubectl taint")
			if fences {
				powerOff(t, cluster, s.Name)
			}
			if output, err := paste(t, cluster, command); err != nil {
				t.Fatalf("%s: %v\n%s", command, err, output)
			}
			if fences || strings.Contains(command, "Retain") || strings.Contains(command, " purge ") || strings.Contains(command, policy.ModeLabel) {
				wantDenied(t, play(t, s, cases.DryRun), false)
			}
		}
	})
}

// powerOff does what the control plane shows a minute after a machine stops.
func powerOff(t *testing.T, cluster *controlplane.ControlPlane, node string) {
	mustBeGone(t, cluster.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(t.Context(), node, metav1.DeleteOptions{}))
	_, err := cluster.Client.CoreV1().Nodes().PatchStatus(t.Context(), node,
		[]byte(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`))
	testutil.Must(t, err)
}
