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
		web  = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template: {spec: {" +
			"containers: [{volumeMounts: [{name: v}]}], volumes: [{name: v, persistentVolumeClaim: {claimName: files}}]}}\n"
		files = "---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: files}\nspec: {accessModes: [ReadWriteOnce]}\n"
	)
	with := func(old, edited string) string { return strings.Replace(web+files, old, edited, 1) }
	for _, tc := range []struct{ name, text, want string }{
		{"clean", set, ""},
		{"a grace period of 0", set + zero, "9 deny zero_grace_set;"},
		{"acknowledged", set + "  " + ack + zero, "10 warn zero_grace_set;"},
		{"its namespace warns, further down", set + zero + warn, "9 would_deny zero_grace_set;"},
		{"both hazards at once", set + zero + "    metadata:\n      " + ack, "9 deny zero_grace_set;11 deny ack_in_template;"},
		{"an acknowledgement of nothing", set + "  " + ack, "6 warn ack_committed;"},
		{"a Deployment on a ReadWriteOnce claim", web + files, "4 warn rolling_update;"},
		{"with no surge", web + "  strategy: {rollingUpdate: {maxSurge: 0}}\n" + files, "6 warn rolling_update;"},
		{"with Recreate", web + "  strategy: {type: Recreate}\n" + files, ""},
		{"its claim is not among the manifests", web, ""},
		{"its claim is in another namespace", with("{name: files}", "{name: files, namespace: other}"), ""},
		{"its claim is disposable", with("{name: files}", `{name: files, labels: {atmostone.io/protect: "false"}}`), ""},
		{"its claim is for many", with("ReadWriteOnce", "ReadWriteOnce, ReadWriteMany"), ""},
		{"its claim is for one pod", with("ReadWriteOnce", "ReadWriteOncePod"), ""},
		{"it mounts the claim to read", with("{name: v}", "{name: v, readOnly: true}"), ""},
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

func TestATemplateThatWasNotRenderedIsNamed(t *testing.T) {
	for _, value := range []string{"{{TOKEN}}", "{{ TOKEN }}", "{{ .Values.token }}", "{{TOKEN}}-suffix", "${{TOKEN}}: {{A}}", "[{{TOKEN}}]"} {
		checker := Checker{Config: config.Default()}
		checker.Read("secret.yaml", strings.NewReader("apiVersion: v1\nkind: Secret\nstringData:\n  token: "+value+"\n"))
		faults := checker.Judge(t.Context(), time.Now()).Errors
		if len(faults) != 1 || faults[0].Line != 4 || !strings.Contains(faults[0].Cause, "template") || strings.Contains(faults[0].Cause, "a key") {
			t.Errorf("%s: got %+v", value, faults)
		}
	}
}

func TestADeploymentThatCannotBeReadIsNamed(t *testing.T) {
	checker := Checker{Config: config.Default()}
	checker.Read("web.yaml", strings.NewReader("apiVersion: apps/v1\nkind: Deployment\nspec:\n  replicas: \"1\"\n"+
		"  template: {spec: {volumes: [{persistentVolumeClaim: {claimName: files}}]}}\n"))
	const want = "spec.replicas must be a whole number, not a string, so its rollout was not checked"
	if got := checker.Judge(t.Context(), time.Now()).Warnings; len(got) != 1 || got[0].Line != 4 || got[0].Cause != want {
		t.Errorf("got %+v", got)
	}
}
