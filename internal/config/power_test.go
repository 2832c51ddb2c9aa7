package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"atmostone.io/atmostone/policy/machine"
)

func TestPower(t *testing.T) {
	got := parse(t, `
power:
  prometheus:
    url: https://prometheus.monitoring:9090/prefix
    selector: ipmi_chassis_power_state{node="${node}"}
    headers: {x-scope-orgid: 42}
    caFile: /ca.crt
    tokenFile: /token
  requireShutdownTaint: true`).Power
	want := machine.PowerSettings{
		URL: "https://prometheus.monitoring:9090/prefix", Selector: `ipmi_chassis_power_state{node="${node}"}`,
		CAFile: "/ca.crt", TokenFile: "/token", MaxAge: 2 * time.Minute, RequireShutdownTaint: true,
		Headers: map[string][]string{"X-Scope-Orgid": {"42"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}

	for text, want := range map[string]string{
		`url: "http://p"`:                                           "c.yaml:1:21: power.prometheus: want both url and selector",
		`url: "p:9090"`:                                             "power.prometheus.url: want an address such as",
		`url: "http://me:hunter2@p"`:                                "a token goes in tokenFile",
		`url: "http://me:hunter2@p:x"`:                              "want an address such as",
		`url: "http://p?key=hunter2"`:                               "a token goes in tokenFile",
		`headers: "X-Scope-OrgID: hunter2"`:                         "want a map",
		`headers: {"X-Scope-OrgID:": a}`:                            "want the name of a header",
		`headers: {authorization: Bearer hunter2}`:                  "a token goes in tokenFile",
		`headers: {A: "hunter2\nB: c"}`:                             "want one line of plain text",
		`headers: {A: b, a: c}`:                                     "already set",
		`maxAge: 120`:                                               "want a duration",
		`selector: 'on{node=${node}}'`:                              "values in double quotes",
		`selector: 'max(on{node="${node}"})'`:                       "want a plain selector",
		`selector: 'on{node="${node}"} == 1'`:                       "want a plain selector",
		`selector: 'on{node="${nodeName}"}'`:                        "unknown variable ${nodeName}",
		`selector: 'on{node="$node"}'`:                              "it would match every machine",
		`selector: 'on{node!="${node}"}'`:                           "it would match every machine",
		`selector: 'on{node=~"${node}\.lan"}'`:                      "write a backslash twice",
		`selector: 'on{node=~"(${node}"}'`:                          "missing closing )",
		`url: "http://p", selector: 'on{n="${node}"}', caFile: /ca`: "caFile is used only with",
	} {
		_, err := Parse("c.yaml", []byte("power: {prometheus: {"+text+"}}"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
