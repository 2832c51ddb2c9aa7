package cases

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"atmostone.io/atmostone/internal/trash"
	"atmostone.io/atmostone/policy/disks"
)

var (
	bound        = together(after(boundTo("data-pg-0")), volumeIn(corev1.VolumeBound))
	disk         = together(volume(corev1.PersistentVolumeReclaimDelete), claim("$ns"), bound)
	retainedDisk = together(volume(corev1.PersistentVolumeReclaimRetain), claim("$ns"), bound)
	releasedDisk = together(volume(corev1.PersistentVolumeReclaimRetain), volumeIn(corev1.VolumeReleased))

	// markedDisk is in the trash, and its claim has yet to go.
	markedDisk  = together(disk, after(deleteClaim), mark)
	trashedDisk = together(markedDisk, after(endClaim), volumeIn(corev1.VolumeReleased))

	protected, disposable           = after(labelling(namespacePath, "true")), after(labelling(namespacePath, "false"))
	protectedClaim, disposableClaim = after(labelling(claimPath, "true")), after(labelling(claimPath, "false"))
)

func claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
}

// CreateDisk makes a claim, and a volume of the same name that goes with it.
func CreateDisk(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	core, meta := client.CoreV1(), metav1.ObjectMeta{Name: name}
	volume := &corev1.PersistentVolume{ObjectMeta: meta, Spec: volumeSpec(corev1.PersistentVolumeReclaimDelete, "csi.example.com", name)}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: claimSpec()}
	volume.Spec.ClaimRef, claim.Spec.VolumeName = &corev1.ObjectReference{Namespace: namespace, Name: name}, name
	_, volumeErr := core.PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	_, err := core.PersistentVolumeClaims(namespace).Create(ctx, claim, metav1.CreateOptions{})
	return errors.Join(volumeErr, err)
}

func volumeSpec(reclaim corev1.PersistentVolumeReclaimPolicy, driver, handle string) corev1.PersistentVolumeSpec {
	return corev1.PersistentVolumeSpec{
		AccessModes: claimSpec().AccessModes, Capacity: claimSpec().Resources.Requests, PersistentVolumeReclaimPolicy: reclaim,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}},
	}
}

func claim(volumeName string) Given { return claimNamed("data-pg-0", volumeName) }

func claimNamed(name, volumeName string) Given {
	return after(creating("/api/v1/namespaces/$ns/persistentvolumeclaims", func(*Scene) *corev1.PersistentVolumeClaim {
		c := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: claimSpec()}
		c.Spec.VolumeName = volumeName
		return c
	}))
}

func volume(reclaim corev1.PersistentVolumeReclaimPolicy) Given {
	return func(ctx context.Context, s *Scene) error {
		_, err := s.send(ctx, Controller, savedVolume(reclaim), Real)
		return err
	}
}

// savedVolume creates one that is tied to zone a, and names a claim data-pg-0 that is gone.
func savedVolume(reclaim corev1.PersistentVolumeReclaimPolicy) When {
	return creating("/api/v1/persistentvolumes", func(s *Scene) *corev1.PersistentVolume {
		v := &corev1.PersistentVolume{Spec: volumeSpec(reclaim, "ebs.csi.aws.com", "vol-0abc-"+s.Name)}
		v.Name, v.Spec.ClaimRef = s.Name, &corev1.ObjectReference{Namespace: s.Name, Name: "data-pg-0", UID: "gone"}
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{s.Name + "-a"}}},
		}}}}
		return v
	})
}

func volumeIn(phase corev1.PersistentVolumePhase) Given {
	return after(patching(volumePath+"/status", fmt.Sprintf(`{"status":{"phase":%q}}`, phase)))
}

// boundTo points the volume at a claim that exists.
func boundTo(name string) When {
	return func(ctx context.Context, s *Scene, effect Effect) (call, error) {
		claim, err := s.get(ctx, path.Join(path.Dir(claimPath), name))
		if err != nil {
			return call{}, err
		}
		return patching(volumePath, fmt.Sprintf(`{"spec":{"claimRef":{"name":%q,"uid":%q}}}`, name, claim.GetUID()))(ctx, s, effect)
	}
}

// mark makes the guard's own write, for a day.
func mark(ctx context.Context, s *Scene) error {
	core := s.client.CoreV1()
	claim, err := core.PersistentVolumeClaims(s.Name).Get(ctx, path.Base(claimPath), metav1.GetOptions{})
	if err != nil {
		return err
	}
	volume, err := core.PersistentVolumes().Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	deletion := trash.Deletion{PurgeAfter: time.Now().Add(24 * time.Hour)}
	_, err = trash.Mark(claim, volume, deletion, time.Now()).Write(ctx, core, volume, metav1.PatchOptions{FieldManager: disks.TrashManager})
	return err
}

// labelling sets the label atmostone.io/protect, or removes it for "".
func labelling(path, value string) When {
	return patching(path, `{"metadata":{"labels":{"atmostone.io/protect":`+map[bool]string{true: "null", false: strconv.Quote(value)}[value == ""]+`}}}`)
}

// owning makes the object at one path the controller of that at another.
func owning(owner, dependent string) Given {
	return func(ctx context.Context, s *Scene) error {
		object, err := s.get(ctx, owner)
		if err != nil {
			return err
		}
		reference := marshal(metav1.NewControllerRef(object, object.GroupVersionKind()))
		return after(patching(dependent, `{"metadata":{"ownerReferences":[`+reference+`]}}`))(ctx, s)
	}
}

// claimOf gives the claim an owner that need not exist.
func claimOf(apiVersion, kind, name string, controller bool) Given {
	reference := marshal(metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: name, UID: "owner", Controller: &controller})
	return after(patching(claimPath, `{"metadata":{"ownerReferences":[`+reference+`]}}`))
}
