package policy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"atmostone.io/atmostone/policy/machine"
)

// row is one line of a table as the docs would give it. It covers every situation for which when holds.
type row struct {
	when bool
	want string
}

func (v verdict) String() string {
	text := fmt.Sprintf("%s: %s, acknowledged %s", v.hazard, v.plain, v.acknowledged)
	switch {
	case v == verdict{}:
		return "nothing"
	case v.plain == v.acknowledged:
		text = fmt.Sprintf("%s: %s", v.hazard, v.plain)
	}
	if v.waiver != "" {
		text += " as " + string(v.waiver)
	}
	return text
}

// domains are the values of the types that situations are made of.
var domains = []any{
	[]bool{false, true},
	[]Caller{Person, Automation},
	[]machine.NodeState{machine.Unreadable, machine.Ready, machine.NotReady, machine.Unreachable, machine.Fenced, machine.Gone},
	[]machine.Life{machine.NoSign, machine.MaybeUp, machine.SeenUp},
	[]ClaimUsage{UsageUnknown, UsedByMember, ScaledAway, NoMember},
}

// checkTable enumerates every situation. Exactly one row must cover each, so unlike the table's own
// cases, the rows do not depend on their order. Values are the domains of the rule's own types.
func checkTable[S interface{ table() verdict }](t *testing.T, rows func(S) []row, values ...any) {
	t.Helper()
	used := map[int]bool{}
	var visit func(s S, field int)
	visit = func(s S, field int) {
		if situation := reflect.ValueOf(&s).Elem(); field < situation.NumField() {
			f := situation.Field(field)
			all := slices.Concat(values, domains)
			i := slices.IndexFunc(all, func(domain any) bool { return reflect.TypeOf(domain).Elem() == f.Type() })
			if i < 0 {
				t.Fatalf("give the values of %s", f.Type())
			}
			for _, value := range reflect.ValueOf(all[i]).Seq2() {
				reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem().Set(value)
				visit(s, field+1)
			}
			return
		}
		var want []string
		for i, r := range rows(s) {
			if r.when {
				used[i], want = true, append(want, r.want)
			}
		}
		if got := s.table().String(); len(want) != 1 || got != want[0] {
			t.Errorf("%+v: got %q, want %q", s, got, want)
		}
	}
	var zero S
	visit(zero, 0)
	if len(used) != len(rows(zero)) {
		t.Errorf("only the rows %v cover a situation", slices.Sorted(maps.Keys(used)))
	}
}
