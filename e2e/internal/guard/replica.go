package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/controlplane"
)

// install names the chart's namespace, and nearly every object in it.
const install = "atmostone"

// loopbackService stands in for the chart's, since a control plane has no pod network.
const loopbackService = `{apiVersion: v1, kind: Service, metadata: {name: atmostone, namespace: atmostone},
  spec: {type: ExternalName, externalName: 127.0.0.1}}`

// ApplyChart applies a rendered chart so that the API server calls a replica on loopback.
func ApplyChart(ctx context.Context, cluster *controlplane.ControlPlane, rendered string) error {
	const separator = "\n---\n"
	isService := func(document string) bool { return strings.Contains(document, "\nkind: Service\n") }
	documents := slices.DeleteFunc(strings.Split(rendered, separator), isService)
	_, err := cluster.Apply(ctx, strings.Join(append(documents, loopbackService), separator), "--server-side", "--validate=false")
	return err
}

// StartReplica runs a program with the Deployment's arguments, and reports the Deployment's replicas as ready.
// The args override any other. It returns once the replica is ready and the API server calls a replica.
func StartReplica(ctx context.Context, cluster *controlplane.ControlPlane, program, config string, args ...string) (*Guard, error) {
	deployment, err := cluster.Client.AppsV1().Deployments(install).Patch(ctx, install, types.MergePatchType,
		[]byte(`{"status":{"replicas":2,"readyReplicas":2}}`), metav1.PatchOptions{}, "status")
	if err != nil {
		return nil, err
	}
	// With no file of its own, a replica would look for the one that the chart mounts.
	g, flags, err := prepare(cluster, "replica-", cmp.Or(config, "\n"))
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(g.Address, ":")
	flags = append(flags, "--kubeconfig="+cluster.Kubeconfig, "--service-port="+port)
	return g.start(ctx, cluster.Command(ctx, program, slices.Concat(deployment.Spec.Template.Spec.Containers[0].Args, flags, args)...))
}
