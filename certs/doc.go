// Package certs provides the webhook's serving certificate.
//
// A [Source] says which certificate is the newest: [SelfManaged] makes its own
// and shares it through a Secret, [Supplied] reads a Secret that cert-manager
// or the user writes, and [InMemory] serves a process outside the cluster.
//
// A [Keeper] decides when to serve it. Whatever the source, a change of CA
// takes three steps, so that no handshake fails: the new CA is registered
// beside the old one, then the new leaf is served, and once every replica has
// had time to follow, the old CA is withdrawn.
package certs
