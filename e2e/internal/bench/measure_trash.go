package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/trash"
)

const deletedClaims, trashedVolumes = 2000, 10000

// trashLoad is how many claims are deleted at once, and how many volumes the trash holds afterwards.
type trashLoad struct{ claims, volumes int }

func (l trashLoad) String() string {
	return fmt.Sprintf("%d claims deleted at once, then a trash of %d volumes", l.claims, l.volumes)
}

type trashResult struct {
	missed, seconds, deletePeak                       float64
	period, pages, otherRequests, sweepCPU, sweepPeak float64
}

// measureTrash fills the trash through the real claim protection, and then watches it lie idle.
func measureTrash(ctx context.Context, r run) (table, error) {
	load := trashLoad{r.scale(deletedClaims), r.scale(trashedVolumes)}
	results, err := interleave(r, []trashLoad{load}, func(trashLoad) (trashResult, error) {
		return withCluster(ctx, func(c *cluster) (result trashResult, err error) {
			if err := load.deleteClaims(ctx, c, &result); err != nil {
				return result, err
			}
			err = load.lieIdle(ctx, c, &result)
			return result, err
		}, "pvc-protection")
	})
	if err != nil {
		return table{}, err
	}
	of := func(figure func(trashResult) float64) samples { return pluck(results[0], figure) }
	return table{load.String(), []row{
		never("disks that missed the trash", of(func(r trashResult) float64 { return r.missed })),
		figure("seconds until the last claim was gone", of(func(r trashResult) float64 { return r.seconds }), 1),
		atMost(128, "peak MiB meanwhile", of(func(r trashResult) float64 { return r.deletePeak }), 0),
		atMost(1, "lists a minute while none is due", of(func(r trashResult) float64 { return 60 / r.period }), 2),
		figure("pages of a list", of(func(r trashResult) float64 { return r.pages }), 0),
		never("other requests for volumes", of(func(r trashResult) float64 { return r.otherRequests })),
		figure("seconds of the guard's CPU for a list", of(func(r trashResult) float64 { return r.sweepCPU }), 2),
		atMost(128, "peak MiB then", of(func(r trashResult) float64 { return r.sweepPeak }), 0),
	}}, nil
}

func (l trashLoad) deleteClaims(ctx context.Context, c *cluster, result *trashResult) error {
	pipeline, err := protobufClient(c.As("system:serviceaccount:ci:deployer", "system:masters"))
	if err != nil {
		return err
	}
	claims := pipeline.CoreV1().PersistentVolumeClaims(namespace)
	err = inParallel(ctx, l.claims, setupWidth, func(ctx context.Context, i int) error {
		claim, err := claims.Create(ctx, newClaim(i), metav1.CreateOptions{})
		if err == nil {
			_, err = c.createVolumeOf(ctx, claim)
		}
		return err
	})
	if err != nil {
		return err
	}
	used, err := under(ctx, c, atmostone, func(in installed) (memory, error) {
		start := time.Now()
		err := inParallel(ctx, l.claims, l.claims, func(ctx context.Context, i int) error {
			return claims.Delete(ctx, newClaim(i).Name, metav1.DeleteOptions{})
		})
		if err != nil {
			return memory{}, err
		}
		err = poll.Until(ctx, "the claims to be gone", func(ctx context.Context) error {
			left, err := claims.List(ctx, metav1.ListOptions{Limit: 1})
			if err == nil && len(left.Items) > 0 {
				return fmt.Errorf("%s is still there", left.Items[0].Name)
			}
			return err
		})
		result.seconds = time.Since(start).Seconds()
		used, memoryErr := memoryOf(in.guard.PID())
		return used, errors.Join(err, memoryErr)
	})
	marked, listErr := c.client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{LabelSelector: trash.Selector})
	result.deletePeak, result.missed = used.peak, float64(l.claims-len(marked.Items))
	return errors.Join(err, listErr)
}

// lieIdle fills the trash up, starts a new replica, and measures from the end of its first sweep to the end of its second.
func (l trashLoad) lieIdle(ctx context.Context, c *cluster, result *trashResult) error {
	now := time.Now()
	err := inParallel(ctx, l.volumes-l.claims, setupWidth, func(ctx context.Context, i int) error {
		claim := newClaim(l.claims + i)
		claim.UID = types.UID(claim.Name)
		volume, err := c.createVolumeOf(ctx, claim)
		if err == nil {
			_, err = trash.Mark(claim, volume, trash.Deletion{PurgeAfter: now.Add(time.Hour)}, now).Write(ctx, c.client.CoreV1(), volume, metav1.PatchOptions{})
		}
		return err
	})
	if err != nil {
		return err
	}
	used, err := under(ctx, c, atmostone, func(in installed) (memory, error) {
		if err := awaitTrash(ctx, in.guard, l.volumes); err != nil {
			return memory{}, err
		}
		start := time.Now()
		// With one volume less, the gauge shows the end of the next sweep.
		_, err := c.client.CoreV1().PersistentVolumes().Patch(ctx, newClaim(0).Spec.VolumeName, types.MergePatchType,
			[]byte(`{"spec":{"claimRef":{"uid":null}}}`), metav1.PatchOptions{})
		before, beforeErr := c.metrics(ctx)
		if err := errors.Join(err, beforeErr); err != nil {
			return memory{}, err
		}
		result.sweepCPU, err = cpuDuring(in.guard.PID(), func() error { return awaitTrash(ctx, in.guard, l.volumes-1) })
		result.period = time.Since(start).Seconds()
		after, afterErr := c.metrics(ctx)
		result.pages = increase(before, after, "apiserver_request_total", guard.Labels{"resource": "persistentvolumes", "verb": "LIST"})
		result.otherRequests = increase(before, after, "apiserver_request_total", guard.Labels{"resource": "persistentvolumes"}) - result.pages
		used, memoryErr := memoryOf(in.guard.PID())
		return used, errors.Join(err, afterErr, memoryErr)
	})
	result.sweepPeak = used.peak
	return err
}

// awaitTrash scrapes seldom, since each scrape counts as the guard's CPU.
func awaitTrash(ctx context.Context, g *guard.Guard, volumes int) error {
	return poll.Until(ctx, fmt.Sprint("the trash to hold ", volumes), func(ctx context.Context) error {
		metrics, err := g.Metrics(ctx)
		if got := metrics.Sum("atmostone_trash_volumes", nil); err == nil && got != float64(volumes) {
			time.Sleep(time.Second / 2)
			return fmt.Errorf("it holds %v", got)
		}
		return err
	})
}

func newClaim(i int) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("data-orders-", i), Labels: podTemplate.Labels},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: fmt.Sprintf("pvc-%036d", i), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
}

func (c *cluster) createVolumeOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	return c.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.example.com", VolumeHandle: claim.Spec.VolumeName}},
		},
	}, metav1.CreateOptions{})
}
