package config

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/disks"
)

func readDisks(v value, c *policy.Config) {
	settings := &c.Disks
	v.fields(fields{
		"trash": func(v value) { settings.Trash = retention(v, settings.Trash) },
		"protected": func(v value) {
			v.fields(fields{"namespaces": func(v value) { settings.ProtectedNamespaces = each(v, namespacePattern) }})
		},
		"disposable": func(v value) {
			v.fields(fields{
				"namespaces":     func(v value) { settings.DisposableNamespaces = each(v, namespacePattern) },
				"storageClasses": func(v value) { settings.DisposableClasses = each(v, classPattern) },
			})
		},
		"extraDataOwners": func(v value) { c.DataOwners = append(c.DataOwners, each(v, dataOwner)...) },
		"extraOperators":  func(v value) { c.ClaimOperators = union(c.ClaimOperators, each(v, exactUser)) },
	})
}

// retention lets a bound that is set move the default of the other.
func retention(v value, r disks.Retention) disks.Retention {
	var hasMin, hasMax bool
	faults := len(*v.faults)
	v.fields(fields{
		"min": func(v value) { r.Min, hasMin = trashTime(v), true },
		"max": func(v value) { r.Max, hasMax = trashTime(v), true },
	})
	switch {
	case r.Min <= r.Max || len(*v.faults) > faults:
	case !hasMax:
		r.Max = r.Min
	case !hasMin || !r.On():
		r.Min = r.Max
	default:
		v.fail("min is %s, which is more than max, %s", r.Min, r.Max)
	}
	return r
}

// trashTime takes whole seconds, which is all that the chart can tell from 0.
func trashTime(v value) (d time.Duration) {
	v.text("0, or a duration of at least 1s in s, m or h, such as 168h for a week", func(s string) bool {
		var err error
		d, err = time.ParseDuration(s)
		return err == nil && (d == 0 || d >= time.Second)
	})
	return d
}

func namespacePattern(v value) string { return pattern(v, "a namespace", validation.IsDNS1123Label) }

func classPattern(v value) string { return pattern(v, "a StorageClass", validation.IsDNS1123Subdomain) }

func pattern(v value, what string, faults func(string) []string) string {
	return v.text("the name of "+what+`, or the start of one followed by "*"`, func(s string) bool {
		if prefix, open := strings.CutSuffix(s, "*"); open {
			s = prefix + "x"
		}
		return len(faults(s)) == 0
	})
}

func dataOwner(v value) (o disks.Owner) {
	faults := len(*v.faults)
	v.fields(fields{
		"resource": func(v value) {
			o.Resource = v.text("the name of a CRD, such as queues.example.com", func(s string) bool {
				return len(validation.IsDNS1123Subdomain(s)) == 0 && strings.Count(s, ".") > 1
			})
		},
		"kind": func(v value) { o.Kind = v.text("its kind, such as Queue", isKind) },
		"claims": func(v value) {
			o.Claims = v.text("a label selector with ${name} in it, such as queue=${name}", func(s string) bool {
				_, err := disks.Owner{Claims: s}.Selector("name")
				return err == nil && strings.Contains(s, "${name}")
			})
		},
	})
	if len(*v.faults) == faults && (o.Resource == "" || o.Kind == "") {
		v.fail("want both resource and kind")
	}
	return o
}
