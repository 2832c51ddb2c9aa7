package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/e2e/internal/guard"
)

const fewPods, manyPods = 5000, 50_000

// crowd is a cluster with this many pods, the stranded one included.
type crowd struct {
	*cluster
	pods int
}

func (c crowd) String() string { return fmt.Sprintf("%d pods", c.pods) }

// scanCost is in seconds, but for the peak, which is in MiB.
type scanCost struct{ seconds, ownCPU, peak float64 }

// measureScan is how `kubectl atmostone scan` grows with a cluster.
func measureScan(ctx context.Context, r run) (table, error) {
	plugin, err := guard.Build(ctx, guard.Plugin)
	if err != nil {
		return table{}, err
	}
	return withTwoClusters(ctx, func(small, large *cluster) (table, error) {
		few, many := crowd{small, r.scale(fewPods)}, crowd{large, r.scale(manyPods)}
		for _, c := range []crowd{few, many} {
			r.say(fmt.Sprint("creating ", c))
			if err := c.populate(ctx); err != nil {
				return table{}, err
			}
		}
		costs, err := interleave(r, []crowd{few, many}, func(c crowd) (scanCost, error) { return c.scan(ctx, plugin) })
		if err != nil {
			return table{}, err
		}
		return scanTable(few, many, costs[0], costs[1]), nil
	})
}

func scanTable(small, large crowd, few, many []scanCost) table {
	seconds := func(c scanCost) float64 { return c.seconds }
	ownCPU := func(c scanCost) float64 { return c.ownCPU }
	peak := func(c scanCost) float64 { return c.peak }
	growth := func(of func(scanCost) float64) samples { return pluck(many, of).over(pluck(few, of)) }
	return table{fmt.Sprintf("kubectl atmostone scan, %s / %s", large, small), []row{
		atMost(manyPods/fewPods, "growth of the time", growth(seconds), 1),
		figure("growth of the plugin's CPU", growth(ownCPU), 1),
		atMost(1.1, "growth of the plugin's peak memory", growth(peak), 2),
		figure(fmt.Sprint("seconds, ", small), pluck(few, seconds), 2),
		figure(fmt.Sprint("seconds, ", large), pluck(many, seconds), 2),
		figure(fmt.Sprint("peak MiB, ", large), pluck(many, peak), 1),
	}}
}

// populate makes the smallest pods that are valid, since creating them takes far longer than the scan.
func (c crowd) populate(ctx context.Context) error {
	return inParallel(ctx, c.pods-1, setupWidth, func(ctx context.Context, i int) error {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("crowd-", i)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "localhost/app"}}},
		}
		if i%memberEvery == 0 {
			pod.OwnerReferences = ownedBy("StatefulSet")
		}
		return c.createPod(ctx, pod)
	})
}

func (c crowd) scan(ctx context.Context, plugin string) (cost scanCost, err error) {
	var stdout, stderr bytes.Buffer
	cmd := c.Command(ctx, plugin, "scan", "--output=json")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return cost, err
	}
	// The peak in a child's rusage starts at its parent's, so this watches /proc.
	exited, tick := make(chan error), time.Tick(5*time.Millisecond)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case <-tick:
			if resident, err := memoryOf(cmd.Process.Pid); err == nil {
				cost.peak = max(cost.peak, resident.peak)
			}
		case exit := <-exited:
			cost.seconds = time.Since(start).Seconds()
			cost.ownCPU = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			// A finding makes the exit code 1, so the report says whether it worked.
			if err := checkScan(stdout.Bytes(), c.pods); err != nil {
				return cost, fmt.Errorf("%w\n%s", errors.Join(err, exit), &stderr)
			}
			return cost, nil
		}
	}
}

// checkScan wants every pod read, and the stranded one found.
func checkScan(output []byte, pods int) error {
	var report struct {
		Scanned    struct{ Pods int }
		Findings   []struct{ Object struct{ Name string } }
		NotChecked []string
	}
	if err := json.Unmarshal(output, &report); err != nil {
		return fmt.Errorf("reading the report: %w", err)
	}
	if report.Scanned.Pods != pods || len(report.NotChecked) > 0 || len(report.Findings) != 1 || report.Findings[0].Object.Name != strandedPod {
		return fmt.Errorf("want %d pods read and only %s found, got %+v", pods, strandedPod, report)
	}
	return nil
}
