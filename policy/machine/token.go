package machine

import (
	"bytes"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The plugin runs outside the cluster's network, and its user may not be allowed to read nodes. So it
// sends a dry run, and the guard puts each observation into a warning of its own:
//
//	atmostone.io/observed=SOURCE,READING,TIME
//
// Fields may be added at the end.
const tokenPrefix = "atmostone.io/observed="

// DryRunForTokens is the dryRun option that asks for them. Saying All twice is valid, reaches the guard
// with every verb, and is done by no other client, so nobody else sees a token.
func DryRunForTokens() []string { return []string{metav1.DryRunAll, metav1.DryRunAll} }

// AsksForTokens takes the JSON of a request's dryRun option.
func AsksForTokens(dryRun []byte) bool { return bytes.Count(dryRun, []byte(metav1.DryRunAll)) > 1 }

// Tokens writes the observations for the plugin.
func Tokens(observations []Observation) (tokens []string) {
	for _, o := range observations {
		tokens = append(tokens, tokenPrefix+string(o.Source)+","+string(o.Reading)+","+o.At.UTC().Format(time.RFC3339))
	}
	return tokens
}

// ParseToken reads a warning, if it is a token.
func ParseToken(warning string) (Observation, bool) {
	text, ok := strings.CutPrefix(warning, tokenPrefix)
	fields := strings.Split(text, ",")
	if !ok || len(fields) < 3 {
		return Observation{}, false
	}
	at, err := time.Parse(time.RFC3339, fields[2])
	return Observation{Source: Source(fields[0]), Reading: Reading(fields[1]), At: at}, err == nil
}
