package bench

import (
	"fmt"
	"slices"
)

// samples are the values of one figure, in the order in which they were taken. There is at least one.
type samples []float64

// pluck picks one figure out of each round's result.
func pluck[R any](results []R, figure func(R) float64) samples {
	s := make(samples, len(results))
	for i, result := range results {
		s[i] = figure(result)
	}
	return s
}

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) sum() (sum float64) {
	for _, value := range s {
		sum += value
	}
	return sum
}

// over divides round by round, so that a slow minute affects both sides of one ratio and no other.
func (s samples) over(base samples) samples {
	ratios := make(samples, len(s))
	for i := range s {
		ratios[i] = s[i] / base[i]
	}
	return ratios
}

// format writes the median, and the range if there is one at this precision.
func (s samples) format(decimals int) string {
	write := func(value float64) string { return fmt.Sprintf("%.*f", decimals, value) }
	low, high := write(slices.Min(s)), write(slices.Max(s))
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s to %s)", write(s.median()), low, high)
}
