package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"atmostone.io/atmostone/internal/config"
)

func TestManifestsAreJudgedTogether(t *testing.T) {
	const (
		set  = "apiVersion: apps/v1\nkind: StatefulSet\nmetadata:\n  name: pg\n  namespace: db\n"
		zero = "spec:\n  template:\n    spec:\n      terminationGracePeriodSeconds: 0\n"
		ack  = "annotations: {ack-at-most-one-risk: \"true\"}\n"
		warn = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: db, labels: {atmostone.io/mode: warn}}\n"
	)
	for _, tc := range []struct{ name, text, want string }{
		{"clean", set, ""},
		{"a grace period of 0", set + zero, "9 deny zero_grace_set;"},
		{"acknowledged", set + "  " + ack + zero, "10 warn zero_grace_set;"},
		{"its namespace warns, further down", set + zero + warn, "9 would_deny zero_grace_set;"},
		{"both hazards at once", set + zero + "    metadata:\n      " + ack, "9 deny zero_grace_set;11 deny ack_in_template;"},
		{"an acknowledgement of nothing", set + "  " + ack, "6 warn ack_committed;"},
	} {
		checker := Checker{Config: config.Default()}
		checker.Read("pg.yaml", strings.NewReader(tc.text))
		report, got := checker.Judge(t.Context(), time.Now()), ""
		for _, f := range report.Findings {
			got += fmt.Sprintf("%d %s %s;", f.Line, f.Outcome, f.Hazard)
		}
		if got != tc.want || len(report.Errors) > 0 {
			t.Errorf("%s: got %q and %v, want %q", tc.name, got, report.Errors, tc.want)
		}
	}
}
