//go:build e2e

package kubelets

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/rig"
	"atmostone.io/atmostone/internal/dev/testutil"
)

// set is the StatefulSet db, alone in a namespace. Each of its pods appends to a file that is named after the pod.
type set struct {
	cluster
	namespace string
	home      *rig.Node
	// tweak changes the set before it is created.
	tweak func(*appsv1.StatefulSet)
	// first is the UID of the db-0 that started on home.
	first types.UID
}

// The shell pauses by reading a pipe that stays empty, since sleep would start a process each time.
const writer = `trap 'exit 0' TERM; mkfifo /empty
while :; do echo "$POD_UID" >>"/volume/$POD_NAMESPACE.$POD_NAME"; read -t 0.25 <>/empty; done`

// deploy creates each set, and returns once its db-0 is writing on its home. From then on it may move to the spare.
func (c cluster) deploy(t *testing.T, sets ...*set) {
	t.Helper()
	c.do(t, "cordon %s", c.spare.Name)
	for _, s := range sets {
		s.cluster = c
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
		_, err := c.Client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
		testutil.Must(t, err)
		manifest := s.manifest()
		if s.tweak != nil {
			s.tweak(manifest)
		}
		_, err = c.Client.AppsV1().StatefulSets(s.namespace).Create(t.Context(), manifest, metav1.CreateOptions{})
		testutil.Must(t, err)
	}
	for _, s := range sets {
		s.first = s.awaitWriter(t, s.home, "")
	}
	c.do(t, "uncordon %s", c.spare.Name)
}

func (s *set) manifest() *appsv1.StatefulSet {
	labels := map[string]string{"set": s.namespace}
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	homeOrSpare := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{s.home.Name, s.spare.Name}},
		},
	}}}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: homeOrSpare}},
					Containers: []corev1.Container{{
						Name: "writer", Image: rig.Box, Command: []string{"/bin/sh", "-c", writer},
						Env: []corev1.EnvVar{
							field("POD_UID", "metadata.uid"), field("POD_NAMESPACE", "metadata.namespace"), field("POD_NAME", "metadata.name"),
						},
						VolumeMounts: []corev1.VolumeMount{{Name: "volume", MountPath: "/volume"}},
					}},
					Volumes: []corev1.Volume{{Name: "volume", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: s.Volume}}}},
				},
			},
		},
	}
}

func zeroGrace(s *appsv1.StatefulSet) {
	s.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(0))
}

func (s *set) pod(ctx context.Context) (*corev1.Pod, error) {
	return s.Client.CoreV1().Pods(s.namespace).Get(ctx, "db-0", metav1.GetOptions{})
}

func (s *set) journal() journal { return journal(filepath.Join(s.Volume, s.namespace+".db-0")) }

// awaitWriter waits until a db-0 other than the given one runs and has written, on the node if that is not nil.
func (s *set) awaitWriter(t *testing.T, node *rig.Node, otherThan types.UID) (writer types.UID) {
	t.Helper()
	testutil.Await(t, "a new "+s.namespace+"/db-0 to write", func(ctx context.Context) error {
		pod, err := s.pod(ctx)
		if err != nil {
			return err
		}
		if pod.UID == otherThan || pod.Status.Phase != corev1.PodRunning || node != nil && pod.Spec.NodeName != node.Name {
			return fmt.Errorf("pod %s is %s on %q", pod.UID, pod.Status.Phase, pod.Spec.NodeName)
		}
		writer = pod.UID
		return s.journal().hasLineBy(writer)
	})
	return writer
}

// awaitRecovery waits until db-0 writes on the spare, and checks that it never wrote beside the first.
func (s *set) awaitRecovery(t *testing.T) {
	t.Helper()
	second := s.awaitWriter(t, s.spare, s.first)
	s.journal().expectTurns(t, s.first, second)
}
