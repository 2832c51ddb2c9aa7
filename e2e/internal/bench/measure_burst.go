package bench

import (
	"context"
	"fmt"
	"time"
)

const burstSize = 2000

// burstCost is what one burst of refusals took, in seconds.
type burstCost struct{ elapsed, guardCPU float64 }

// measureBurst is a controller that retries a refused force delete as fast as it can.
func measureBurst(ctx context.Context, r run) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		n := r.scale(burstSize)
		costs, err := interleave(r, r.builds, func(who contender) (burstCost, error) {
			return under(ctx, c, who, func(in installed) (cost burstCost, err error) {
				start := time.Now()
				cost.guardCPU, err = cpuDuring(in.guard.PID(), func() error {
					return inParallel(ctx, n, zoneWidth, func(ctx context.Context, _ int) error {
						return c.refuseForce(ctx, who, strandedPod)
					})
				})
				cost.elapsed = time.Since(start).Seconds()
				return cost, err
			})
		})
		if err != nil {
			return table{}, err
		}
		seconds := func(b burstCost) float64 { return b.elapsed }
		cpu := func(b burstCost) float64 { return b.guardCPU * 1e6 / float64(n) }
		rows := []row{
			figure("seconds for all", pluck(costs[0], seconds), 1),
			figure("µs of the guard's CPU a request", pluck(costs[0], cpu), 0),
		}
		rows = append(rows, againstOther("time", costs, seconds)...)
		rows = append(rows, againstOther("the guard's CPU", costs, cpu)...)
		return table{fmt.Sprintf("%d refused force deletes a round, %d at a time", n, zoneWidth), rows}, nil
	})
}
