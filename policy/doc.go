// Package policy decides. A request and facts go in and a decision comes out, with no I/O, clock or
// client.
//
// Each rule is a file, rule_*.go, that names a hazard and holds its verdict table. [Decide] lists the
// rules, and is the one place that applies exemptions, acknowledgements and modes.
//
// A rule asks [Facts] for what it needs. A fact that nobody has read yet counts as unreadable, which
// is the cautious value, and is noted as an open [Question]. Package evidence answers the open
// questions and decides again, until none is left.
package policy
