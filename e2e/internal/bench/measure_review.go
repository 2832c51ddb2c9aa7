package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/machine"
)

const (
	reviewsPerRound = 5000
	reviewWidth     = 32
	reviewBytes     = 10_000
	opaNodes        = 5000
	fencedNode      = "fenced"

	reviewUID types.UID = "0d7c1e52-93b4-4f6a-8c2d-5e1f7a9b3c60"
)

// measureReview is the CPU that a server spends to refuse one force delete, with the facts in memory.
func measureReview(ctx context.Context, r run) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		// The API server has filled in its defaults and its managedFields.
		pod, err := c.client.CoreV1().Pods(namespace).Get(ctx, strandedPod, metav1.GetOptions{})
		if err != nil {
			return table{}, err
		}
		nodes := reviewedNodes()
		for len(nodes) < opaNodes {
			nodes = append(nodes, newNode(nodeName(len(nodes)), corev1.ConditionTrue))
		}
		ours, err := startChild(ctx, c, roleInMemory)
		if err != nil {
			return table{}, err
		}
		defer ours.Kill()
		floor, err := startChild(ctx, c, roleDoNothing)
		if err != nil {
			return table{}, err
		}
		defer floor.Kill()
		opa, err := startOPA(ctx, c, nodes)
		if err != nil {
			return table{}, err
		}
		defer opa.Kill()
		return compareServers(ctx, r, pod, ours, opa, floor)
	})
}

func compareServers(ctx context.Context, r run, pod *corev1.Pod, ours, opa, floor *server) (table, error) {
	for _, s := range []*server{ours, opa} {
		if err := checkRule(ctx, s, pod); err != nil {
			return table{}, fmt.Errorf("%s: %w", s, err)
		}
	}
	review, err := forceDeleteReview(pod)
	if err != nil {
		return table{}, err
	}
	n := r.scale(reviewsPerRound)
	micros, err := interleave(r, []*server{ours, opa, floor}, func(s *server) (float64, error) {
		load := func(n int) error {
			return inParallel(ctx, n, reviewWidth, func(ctx context.Context, _ int) error { return s.expect(ctx, review, false) })
		}
		// This opens the connections.
		if err := load(8 * reviewWidth); err != nil {
			return 0, err
		}
		seconds, err := cpuDuring(s.PID(), func() error { return load(n) })
		return seconds * 1e6 / float64(n), err
	})
	if err != nil {
		return table{}, err
	}
	if err := ours.Stop(); err != nil { // which empties the log's queue
		return table{}, err
	}
	if lines := strings.Count(ours.Logs(), `"msg":"decision"`); lines < r.rounds*n {
		return table{}, fmt.Errorf("%s logged %d decisions for %d reviews", ours, lines, r.rounds*n)
	}
	resident, err := memoryOf(opa.PID())
	return table{fmt.Sprintf("%d reviews of %d bytes a round, over HTTPS, %d at a time", n, len(review), reviewWidth), []row{
		atMost(0.22, "server CPU, atmostone / OPA", samples(micros[0]).over(micros[1]), 2),
		figure("server CPU, do-nothing webhook / OPA", samples(micros[2]).over(micros[1]), 2),
		figure("µs a review, atmostone", micros[0], 0),
		figure("µs a review, OPA", micros[1], 0),
		figure("µs a review, do-nothing webhook", micros[2], 0),
		figure(fmt.Sprintf("peak MiB, OPA with %d nodes", opaNodes), samples{resident.peak}, 0),
	}}, err
}

func reviewedNodes() []*corev1.Node {
	fenced := newNode(fencedNode, corev1.ConditionUnknown)
	fenced.Spec.Taints = []corev1.Taint{machine.OutOfService()}
	return []*corev1.Node{newNode(silentNode, corev1.ConditionUnknown), fenced}
}

// checkRule shows that a server looks at the pod and at its node, and does not just refuse.
func checkRule(ctx context.Context, s *server, pod *corev1.Pod) error {
	for what, change := range map[string]func(*corev1.Pod){
		"on a fenced node": func(p *corev1.Pod) { p.Spec.NodeName = fencedNode },
		"acknowledged":     func(p *corev1.Pod) { p.Annotations[policy.TwoWriters.Key()] = policy.AckAccepted },
		"finished":         func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed },
		"no member":        func(p *corev1.Pod) { p.Labels, p.OwnerReferences = nil, nil },
	} {
		changed := pod.DeepCopy()
		change(changed)
		review, err := forceDeleteReview(changed)
		if err == nil {
			err = s.expect(ctx, review, true)
		}
		if err != nil {
			return fmt.Errorf("a pod that is %s: %w", what, err)
		}
	}
	return nil
}

// forceDeleteReview adds environment variables to the pod until the review has reviewBytes.
func forceDeleteReview(pod *corev1.Pod) ([]byte, error) {
	pod, options := pod.DeepCopy(), forced()
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: reviewUID, Operation: admissionv1.Delete, Namespace: pod.Namespace, Name: pod.Name,
			Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
			UserInfo:  authenticationv1.UserInfo{Username: "admin", Groups: []string{"system:masters", "system:authenticated"}},
			OldObject: runtime.RawExtension{Object: pod}, Options: runtime.RawExtension{Object: &options},
		},
	}
	for env := &pod.Spec.Containers[0].Env; ; {
		body, err := json.Marshal(review)
		if err != nil || len(body) >= reviewBytes {
			return body, err
		}
		*env = append(*env, corev1.EnvVar{Name: fmt.Sprint("ORDERS_SETTING_", len(*env)), Value: "orders.production.svc.cluster.local:8080"})
	}
}

func (s *server) expect(ctx context.Context, review []byte, allowed bool) error {
	body, err := s.post(ctx, review)
	if err != nil {
		return err
	}
	return checkAnswer(body, allowed)
}

func checkAnswer(body []byte, allowed bool) error {
	var answer admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &answer); err != nil {
		return fmt.Errorf("%w: %s", err, body)
	}
	r := answer.Response
	if r == nil || r.UID != reviewUID || r.Allowed != allowed || !allowed && (r.Result == nil || r.Result.Message == "") {
		return fmt.Errorf("want allowed = %v, got %s", allowed, body)
	}
	return nil
}
