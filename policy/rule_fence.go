package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"atmostone.io/atmostone/policy/runbook"
)

// The verdicts on a change to a Postgres fence. A force delete of a fenced instance is in
// rule_forcedelete.go.
var (
	fenceIsMalformed = verdict{Deny, Deny} // it would fence nothing, silently
	fenceIsDoubtful  = verdict{Warn, Warn} // an unknown instance, the primary, or one on a silent node
)

// checkFence guards against trusting a fence that will not do what its author expects.
func checkFence(in *inquiry) *hazard {
	cluster, ok := in.request.Object.(*PostgresCluster)
	if !ok {
		return nil
	}
	old, _ := in.request.Old.(*PostgresCluster)
	if old != nil && old.Annotations[FenceAnnotation] == cluster.Annotations[FenceAnnotation] {
		return nil
	}
	if _, ok := cluster.fence(); !ok {
		return malformedFence(cluster, old != nil)
	}
	h := &hazard{reason: ReasonFenceDoubtful, verdict: fenceIsDoubtful, object: cluster}
	added := missing(cluster.fencedInstances(), old.fencedInstances())
	unknown := missing(added, cluster.Status.InstanceNames)
	if len(unknown) > 0 {
		h.say(fmt.Sprintf("Cluster %s has no instance %s, so that name fences nothing.", RefTo(cluster), runbook.List(unknown)))
	}
	known := missing(added, unknown)
	if primary := cluster.Status.CurrentPrimary; slices.Contains(known, primary) {
		h.say(fmt.Sprintf("%s is the primary of %s. No failover follows a fence, so writes stop.", runbook.Excerpt(primary), RefTo(cluster)))
	}
	for _, instance := range known[:min(len(known), maxInstancesRead)] {
		h.say(in.doubtAbout(cluster.Namespace, instance))
	}
	if len(h.facts) == 0 {
		return nil
	}
	return h
}

// maxInstancesRead bounds the reads that one request can cause.
const maxInstancesRead = 16

// doubtAbout says why a fence may not reach an instance, or returns "".
func (in *inquiry) doubtAbout(namespace, instance string) string {
	pod, err := in.facts.Pod(namespace, instance)
	if err != nil {
		return fmt.Sprintf("%s could not be read. The fence may never arrive.", runbook.Excerpt(instance))
	}
	if pod == nil || !MayBeRunning(pod) {
		return ""
	}
	node := in.facts.Node(pod.Spec.NodeName)
	if node.State == Ready || node.State.Stopped() {
		return ""
	}
	return fmt.Sprintf("%s is on %s, which %s. The fence may never arrive.", instance, node.Name, node.Describe(in.facts.now))
}

func malformedFence(cluster *PostgresCluster, exists bool) *hazard {
	h := &hazard{reason: ReasonFenceMalformed, verdict: fenceIsMalformed, object: cluster}
	ref, value := RefTo(cluster), cluster.Annotations[FenceAnnotation]
	h.say(fmt.Sprintf("%s on %s is not a JSON list of strings, so it would fence nothing.", FenceAnnotation, ref),
		"Its value is: "+runbook.Excerpt(value))

	// The usual slip is a shell that ate the quotes, which leaves the names readable.
	var meant []string
	for word := range strings.FieldsFuncSeq(runbook.Excerpt(value), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`[]{},"'\`, r)
	}) {
		if word == allInstances || slices.Contains(cluster.Status.InstanceNames, word) {
			meant = append(meant, strconv.Quote(word))
		}
	}
	if exists && len(meant) > 0 {
		h.advise("The safe way: write it as a list:",
			ref.Kubectl("annotate", "--overwrite", FenceAnnotation+"=["+strings.Join(meant, ",")+"]"))
	} else {
		h.advise(fmt.Sprintf(`The safe way: write a list of instances, such as ["%s-1"], or ["*"] for all.`, cluster.Name))
	}
	return h
}
