package plugin_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/internal/dev/poll"
)

// The commands in this file need the real controllers.

// volume is `volume NAME [for=NAMESPACE/CLAIM] [size=1Gi] [reclaim=Delete] [source=YAML]`. It does a provisioner's work.
// None runs, so a volume whose disk would be destroyed stays Released, with the policy Delete.
func (s *scene) volume(ts *testscript.TestScript, args []string) {
	o := parseOptions(args[1:])
	spec := o.take("source", "csi: {driver: example.com, volumeHandle: vol-"+args[0]+"}")
	if namespace, claim, ok := strings.Cut(o.take("for", ""), "/"); ok {
		spec += fmt.Sprintf(", claimRef: {namespace: %s, name: %s}", namespace, claim)
	}
	s.apply(ts, volumes, "PersistentVolume", `{metadata: {name: %s, annotations: {pv.kubernetes.io/provisioned-by: example.com}},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: %s}, persistentVolumeReclaimPolicy: %s, %s}}`,
		args[0], o.take("size", "1Gi"), o.take("reclaim", "Delete"), spec)
	o.done(ts)
}

// bound is `bound NAMESPACE/NAME VOLUME [meta=YAML]`, with the options of volume. It creates both, and waits until they are Bound.
func (s *scene) bound(ts *testscript.TestScript, args []string) {
	namespace, name, _ := strings.Cut(args[0], "/")
	o := parseOptions(args[2:])
	meta, size := o.take("meta", ""), o.take("size", "1Gi")
	rest := []string{args[1], "for=" + args[0], "size=" + size}
	for key, value := range o {
		rest = append(rest, key+"="+value)
	}
	ts.Check(s.namespace(namespace))
	s.volume(ts, rest)
	s.apply(ts, claims, "PersistentVolumeClaim", `{metadata: {namespace: %s, name: %s, %s},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`, namespace, name, meta, size)
	ts.Check(poll.Until(s.ctx, args[0]+" to be Bound", func(ctx context.Context) error {
		claim, err := s.cluster.Client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && claim.Status.Phase != corev1.ClaimBound {
			err = fmt.Errorf("it is %s", claim.Status.Phase)
		}
		return err
	}))
}

// trashed takes the arguments of bound. It then deletes the claim, and waits until the volume is Released.
func (s *scene) trashed(ts *testscript.TestScript, args []string) {
	s.bound(ts, args)
	namespace, name, _ := strings.Cut(args[0], "/")
	_, err := s.cluster.Kubectl(s.ctx, "-n", namespace, "delete", "pvc", name, "--wait=false")
	ts.Check(err)
	ts.Check(poll.Until(s.ctx, args[1]+" to be Released", func(ctx context.Context) error {
		volume, err := s.cluster.Client.CoreV1().PersistentVolumes().Get(ctx, args[1], metav1.GetOptions{})
		if err == nil && volume.Status.Phase != corev1.VolumeReleased {
			err = fmt.Errorf("it is %s", volume.Status.Phase)
		}
		return err
	}))
}

// snapshot notes the version of every volume, claim, pod and namespace.
func (s *scene) snapshot(ts *testscript.TestScript, _ []string) { s.versions = s.readVersions(ts) }

// unchanged fails if one of them has changed, come or gone since the snapshot.
func (s *scene) unchanged(ts *testscript.TestScript, _ []string) {
	if now := s.readVersions(ts); now != s.versions {
		ts.Fatalf("the snapshot had:\n%s\nand now there is:\n%s", s.versions, now)
	}
}

func (s *scene) readVersions(ts *testscript.TestScript) string {
	versions, err := s.cluster.Kubectl(s.ctx, "get", "pv,pvc,pods,namespaces", "-A", "-o",
		`jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.resourceVersion}{"\n"}{end}`)
	ts.Check(err)
	return versions
}
