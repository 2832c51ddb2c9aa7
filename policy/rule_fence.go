package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// The rule fence guards against trusting a Postgres fence that will not do what its author expects.
// A force delete of a fenced instance belongs to the rule force-delete.

type fenceSituation struct {
	malformed bool
	// The rest is about the instances that the request adds to the fence.
	unknown, primary, outOfReach bool
}

func (s fenceSituation) table() verdict {
	switch {
	case s.malformed: // It would fence nothing, silently.
		return deny(ReasonFenceMalformed)
	case s.unknown, s.primary, s.outOfReach:
		return warn(ReasonFenceDoubtful)
	default:
		return verdict{}
	}
}

type fenceFinding struct {
	fenceSituation
	hazard
	cluster      *kinds.PostgresCluster
	unknownNames []string
	unreached    []unreachedInstance
}

// unreachedInstance is one that a fence may never arrive at. It has no machine if its pod could not be read.
type unreachedInstance struct {
	name    string
	machine *machine.Machine
}

// maxInstancesRead bounds the reads that one request can cause.
const maxInstancesRead = 16

func observeFence(in *inquiry) finding {
	cluster, ok := in.request.Object.(*kinds.PostgresCluster)
	old, _ := in.request.Old.(*kinds.PostgresCluster)
	if !ok || old != nil && old.Annotations[FenceAnnotation] == cluster.Annotations[FenceAnnotation] {
		return nil
	}
	f := fenceFinding{hazard: hazard{object: cluster}, cluster: cluster}
	_, wellFormed := fenceOf(cluster)
	added := missing(fencedInstances(cluster), fencedInstances(old))
	f.unknownNames = missing(added, cluster.Status.InstanceNames)
	known := missing(added, f.unknownNames)
	toRead := known[:min(len(known), maxInstancesRead)]
	for _, name := range toRead {
		in.view.Prefetch(kinds.Pod, cluster.Namespace, name)
	}
	for _, name := range toRead {
		if pod, _ := in.view.Pod(cluster.Namespace, name); pod != nil {
			in.view.PrefetchMachine(pod.Spec.NodeName)
		}
	}
	for _, name := range toRead {
		if pod, err := in.view.Pod(cluster.Namespace, name); err != nil {
			f.unreached = append(f.unreached, unreachedInstance{name: name})
		} else if pod != nil && MayBeRunning(pod) {
			if node := in.observeMachine(pod.Spec.NodeName, false); node.State != machine.Ready && !node.State.Stopped() {
				f.unreached = append(f.unreached, unreachedInstance{name, &node})
			}
		}
	}
	f.fenceSituation = fenceSituation{
		malformed: !wellFormed, unknown: len(f.unknownNames) > 0,
		primary: slices.Contains(known, cluster.Status.CurrentPrimary), outOfReach: len(f.unreached) > 0,
	}
	return f
}

func (f fenceFinding) describe(in *inquiry, _ verdict) (m message) {
	ref := kinds.RefTo(f.cluster)
	if f.malformed {
		return f.describeMalformed(in)
	}
	if f.unknown {
		m.add(fmt.Sprintf("Cluster %s has no instance %s, so that name fences nothing.", ref, runbook.List(f.unknownNames)))
	}
	if f.primary {
		m.add(fmt.Sprintf("%s is the primary of %s. No failover follows a fence, so writes stop.",
			runbook.Excerpt(f.cluster.Status.CurrentPrimary), ref))
	}
	for _, instance := range f.unreached {
		where := "could not be read"
		if node := instance.machine; node != nil {
			where = fmt.Sprintf("is on %s, which %s", node.Name, node.Describe(in.view.Now()))
		}
		m.add(fmt.Sprintf("%s %s. It may never see the fence, and go on taking writes.", runbook.Excerpt(instance.name), where))
	}
	m.afterwards = "If that is not what you meant, change " + FenceAnnotation + " again."
	return m
}

func (f fenceFinding) describeMalformed(in *inquiry) (m message) {
	ref, value := kinds.RefTo(f.cluster), runbook.Excerpt(f.cluster.Annotations[FenceAnnotation])
	m.add(fmt.Sprintf("%s on %s is not a JSON list of strings, so it would fence nothing.", FenceAnnotation, ref), "Its value is: "+value)

	// The usual slip is a shell that ate the quotes, which leaves the names readable.
	var meant []string
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`[]{},"'\`, r) }) {
		if word == allInstances || slices.Contains(f.cluster.Status.InstanceNames, word) {
			meant = append(meant, strconv.Quote(word))
		}
	}
	if in.request.Old != nil && len(meant) > 0 {
		m.advise("The safe way: write it as a list:",
			ref.Kubectl("annotate", "--overwrite", FenceAnnotation+"=["+strings.Join(meant, ",")+"]"))
	} else {
		m.advise(fmt.Sprintf(`The safe way: write a list of instances, such as ["%s-1"], or ["*"] for all.`, ref.Name))
	}
	return m
}
