package config

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

func power(v value) (p machine.PowerSettings) {
	v.fields(fields{
		"prometheus":           func(v value) { prometheus(v, &p) },
		"requireShutdownTaint": func(v value) { p.RequireShutdownTaint = v.boolean() },
	})
	return p
}

func prometheus(v value, p *machine.PowerSettings) {
	faults := len(*v.faults)
	file := func(v value) string { return v.text("the path of a file", func(s string) bool { return s != "" }) }
	p.MaxAge = machine.DefaultMaxAge
	v.fields(fields{
		"url":       func(v value) { p.URL = address(v) },
		"selector":  func(v value) { p.Selector = selector(v) },
		"headers":   func(v value) { p.Headers = headers(v) },
		"caFile":    func(v value) { p.CAFile = file(v) },
		"tokenFile": func(v value) { p.TokenFile = file(v) },
		"maxAge":    func(v value) { p.MaxAge = lifetime(v) },
	})
	switch {
	case len(*v.faults) > faults:
	case p.URL == "" || p.Selector == "":
		v.fail("want both url and selector")
	case p.CAFile != "" && !strings.HasPrefix(p.URL, "https:"):
		v.fail("caFile is used only with a url that starts with https://")
	}
}

// address never repeats a value that is wrong, which may hold a password.
func address(v value) string {
	switch u, err := url.Parse(v.node.Value); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		v.fail("want an address such as http://prometheus.monitoring:9090")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		v.fail("want an address with no user, password or query; a token goes in tokenFile")
	default:
		return u.String()
	}
	return ""
}

func selector(v value) machine.Selector {
	s := machine.Selector(strings.TrimSpace(v.node.Value))
	if err := s.Check(); err != nil {
		v.fail("%v", err)
	}
	return s
}

// headers never repeats a value either.
func headers(v value) http.Header {
	if v.node.Kind != yaml.MappingNode {
		v.fail("want a map, such as {X-Scope-OrgID: tenant}")
		return nil
	}
	all := http.Header{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		name := http.CanonicalHeaderKey(pair[0].Value)
		switch header := v.child(pair[1], "."+pair[0].Value); {
		case len(validation.IsHTTPHeaderName(name)) > 0:
			v.child(pair[0], "").want("the name of a header, such as X-Scope-OrgID")
		case name == "Authorization":
			header.fail("anyone who can read the configuration would see it; a token goes in tokenFile")
		case all[name] != nil:
			header.fail("that header is already set")
		case header.node.Kind != yaml.ScalarNode || isNull(header.node) || header.node.Value != runbook.Printable(header.node.Value):
			header.fail("want one line of plain text")
		default:
			all.Set(name, header.node.Value)
		}
	}
	return all
}
