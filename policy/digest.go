package policy

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The plugin runs outside the cluster's network, and its user may not be allowed to read what the rules do. So it
// sends a dry run, and the guard answers with the decision, in warnings. Each is short, since the API server cuts long ones:
//
//	atmostone.io/decided=RULE,OUTCOME,OUTCOME ONCE ACKNOWLEDGED,MODE
//	atmostone.io/observed=SOURCE,READING,TIME
//	atmostone.io/contact=TEXT
//
// Fields may be added at the end.
const (
	decidedToken  = "atmostone.io/decided"
	observedToken = "atmostone.io/observed"
	contactToken  = "atmostone.io/contact"
)

// DryRunForDigest is the dryRun option that asks for them. Saying All twice is valid, reaches the guard
// with every verb, and is done by no other client, so nobody else sees a token.
func DryRunForDigest() []string { return []string{metav1.DryRunAll, metav1.DryRunAll} }

// AsksForDigest takes the JSON of a request's dryRun option.
func AsksForDigest(dryRun []byte) bool { return bytes.Count(dryRun, []byte(metav1.DryRunAll)) > 1 }

// Digest is as much of a decision as the plugin gets. With no Rule, the guard has sent none.
type Digest struct {
	Rule                  Rule
	Outcome, Acknowledged Outcome
	Mode                  Mode
	Observations          []machine.Observation
	Contact               string
}

func (d *Decision) Tokens() []string {
	tokens := []string{fmt.Sprintf("%s=%s,%s,%s,%s", decidedToken, d.Rule, d.Outcome, d.Acknowledged, d.Mode)}
	if d.Node != nil {
		for _, o := range d.Node.Observations {
			tokens = append(tokens, fmt.Sprintf("%s=%s,%s,%s", observedToken, o.Source, o.Reading, o.At.UTC().Format(time.RFC3339)))
		}
	}
	if d.Contact != "" {
		tokens = append(tokens, contactToken+"="+runbook.Printable(d.Contact))
	}
	return tokens
}

// Read takes in a warning, and reports whether it was a token.
func (d *Digest) Read(warning string) bool {
	key, value, _ := strings.Cut(warning, "=")
	read := *d
	var err error
	switch fields := strings.Split(value, ","); {
	case key == decidedToken && len(fields) >= 4:
		read.Rule = Rule(fields[0])
		err = errors.Join(read.Outcome.UnmarshalText([]byte(fields[1])), read.Acknowledged.UnmarshalText([]byte(fields[2])),
			read.Mode.UnmarshalText([]byte(fields[3])))
	case key == observedToken && len(fields) >= 3:
		o := machine.Observation{Source: machine.Source(fields[0]), Reading: machine.Reading(fields[1])}
		o.At, err = time.Parse(time.RFC3339, fields[2])
		read.Observations = append(read.Observations, o)
	case key == contactToken:
		read.Contact = value
	default:
		return false
	}
	if err == nil {
		*d = read
	}
	return err == nil
}
