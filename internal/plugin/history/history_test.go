package history

import (
	"slices"
	"testing"
	"time"

	"atmostone.io/atmostone/internal/config"
	stored "atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
)

func TestWhatAQuerySelects(t *testing.T) {
	now := time.Now()
	entry := stored.NewEntry(stored.OutOfService, "alice", policy.Person, kinds.Pod.Ref("", ""), now.Add(-3*time.Hour))
	entry.Node = "n7"
	freed := stored.Object{Namespace: "db", Name: "pg-0"}
	overlapped := freed
	overlapped.Overlap = &stored.Overlap{Until: now.Add(-time.Minute), NewNode: "n8"}
	target := func(kind *kinds.Kind, name string) Query { return Query{Target: kube.Target{Kind: kind, Name: name}} }
	for _, tc := range []struct {
		query             Query
		freed, overlapped bool
	}{
		{Query{}, true, true},
		{Query{Namespace: "web"}, false, false},
		{Query{Since: time.Hour}, false, true},
		{target(kinds.Pod, "pg-0"), true, true},
		{target(kinds.Claim, "pg-0"), false, false},
		{target(kinds.Node, "n7"), true, true},
		{target(kinds.Node, "n8"), false, true},
	} {
		if a, b := tc.query.selects(entry, freed, now), tc.query.selects(entry, overlapped, now); a != tc.freed || b != tc.overlapped {
			t.Errorf("%+v: got %v and %v", tc, a, b)
		}
	}
}

func TestTheSettingThatAuditSuggestsIsValidAndWorks(t *testing.T) {
	const user = `ci "night" #1`
	for setting, works := range map[policy.Setting]func(policy.Config) bool{
		policy.SettingTrusted:         func(c policy.Config) bool { return c.Trusts(user, machine.NotReady) && !c.Trusts(user, machine.Ready) },
		policy.SettingExtraAutomation: func(c policy.Config) bool { return c.Caller(user) == policy.Automation },
		policy.SettingExtraOperators:  func(c policy.Config) bool { return slices.Contains(c.ClaimOperators, user) },
	} {
		count := stored.Count{Cause: stored.Cause{User: user, Setting: setting}, NodeStates: []machine.NodeState{machine.NotReady}}
		line := advise(count, policy.Audit)[0].Commands[0].String()
		if parsed, err := config.Parse("advice", []byte(line)); err != nil || !works(parsed) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAuditSuggestsNoLabelThatTheFloorIgnores(t *testing.T) {
	count := stored.Count{Cause: stored.Cause{Caller: policy.Automation, Rule: policy.RuleNode}, Namespaces: map[string]int{"db": 1}}
	if with, without := advise(count, policy.WarnOnly), advise(count, policy.Enforce); len(with) != 1 || len(without) != 0 {
		t.Errorf("got %v and %v", with, without)
	}
}
