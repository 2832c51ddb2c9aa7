package policy_test

import (
	"testing"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
)

func TestFence(t *testing.T) {
	fence := func(value string) policy.Request { return update(postgres(""), postgres(value)) }
	ready := onReady.and(pod(instance))
	checkRows(t, defaults(), []row{
		{"a replica", ready, fence(`["pg-0"]`), "nothing"},
		{"no list", ready, fence("pg-0"), "deny fence_malformed"},
		{"no such instance", ready, fence(`["pg-9"]`), "warn fence_doubtful"},
		{"the primary", ready, fence(`["pg-1"]`), "warn fence_doubtful"},
		{"all", ready, fence(`["*"]`), "warn fence_doubtful"},
		{"a replica on a silent node", onSilent.and(pod(instance)), fence(`["pg-0"]`), "warn fence_doubtful"},
		{"a replica that cannot be read", ready.failing(kinds.Pod.One), fence(`["pg-0"]`), "warn fence_doubtful"},
		{"unchanged", ready, update(postgres("pg-0"), postgres("pg-0")), "nothing"},
	})
}
