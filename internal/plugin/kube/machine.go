package kube

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy/machine"
)

// ProbeNode has the guard probe a node that is not Ready, by a dry run of a request that it judges. The
// plugin runs outside the cluster's network, where a dial of its own would prove nothing.
func (s *Session) ProbeNode(ctx context.Context, guard Guard, node machine.Machine, members []*corev1.Pod) (seen []machine.Observation) {
	if guard.Presence == NotRegistered || len(members) == 0 || !node.State.Troubled() {
		return nil
	}
	if !machine.HasTaint(node.Node, corev1.TaintNodeOutOfService) {
		seen = s.TryTaint(ctx, node.Node).probed()
	}
	if len(seen) == 0 {
		// The taint may be there already, and needs a right that many lack.
		seen = s.TryForceDelete(ctx, members[0]).probed()
	}
	return seen
}

// TryTaint sends the out-of-service taint as a dry run.
func (s *Session) TryTaint(ctx context.Context, node *corev1.Node) Reply {
	return s.PatchNode(ctx, node, NodePatch{Taints: append(slices.Clone(node.Spec.Taints), machine.OutOfService()), DryRun: true})
}

// TryForceDelete sends a force delete as a dry run.
func (s *Session) TryForceDelete(ctx context.Context, pod *corev1.Pod) Reply {
	return Send(ctx, func(ctx context.Context) error {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), DryRun: DryRun(true)}
		return s.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	})
}

type NodePatch struct {
	// Taints replace all of the node's.
	Taints []corev1.Taint
	// Annotations are set, or removed where the value is nil.
	Annotations map[string]*string
	DryRun      bool
}

// PatchNode changes a node. Unless it is a dry run, it conflicts if the node has changed since it was read.
func (s *Session) PatchNode(ctx context.Context, node *corev1.Node, change NodePatch) Reply {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion,omitempty"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Taints []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	patch.Metadata.Annotations, patch.Spec.Taints = change.Annotations, change.Taints
	if !change.DryRun {
		patch.Metadata.ResourceVersion = node.ResourceVersion
	}
	return Send(ctx, func(ctx context.Context) error {
		body, err := json.Marshal(patch)
		if err == nil {
			options := metav1.PatchOptions{FieldManager: FieldManager, DryRun: DryRun(change.DryRun)}
			_, err = s.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, body, options)
		}
		return err
	})
}
