// Package policy holds the rules. [Evaluate] takes a request and a view of the cluster, and returns a decision.
// The package has no client and no clock.
//
// Each rule is a file, rule_*.go, with three parts. Its observe turns the request and what it reads into a
// small situation, its table maps that to a verdict, and its describe writes the message. Evaluate runs each
// rule once, and is the one place that applies exemptions, trust, acknowledgements and modes.
//
// A read that fails is never taken for an object that is gone. The rule goes on with the cautious answer.
package policy
