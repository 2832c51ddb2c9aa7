package check

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// ackCommitted is a hazard that only check can see.
const ackCommitted policy.Reason = "ack_committed"

// carriers are the kinds that are read for nothing but an acknowledgement. A fault in one is not an error.
var carriers = []*kinds.Kind{kinds.Node, kinds.Claim, kinds.Volume}

// committedAcks warns of each acknowledgement but a set's for a grace period of 0, which is meant to last.
func committedAcks(in *input, source Object, object metav1.Object) (findings []Finding) {
	ref := kinds.RefTo(object)
	look := func(key string, annotations map[string]string, where string, path ...string) {
		if annotations[key] != policy.AckAccepted {
			return
		}
		findings = append(findings, Finding{
			Place:  in.place(source.Field(slices.Concat(path, []string{"metadata", "annotations", key})...).Line),
			Object: ref, Rule: policy.RuleAcknowledgement, Hazard: ackCommitted, Outcome: policy.Warn,
			Runbook: runbook.Runbook{
				Facts: []string{
					fmt.Sprintf("%s %s has %s in %s, which accepts the risk in advance, with nobody looking.", ref.Kind, ref, key, where),
				},
				Steps: []runbook.Step{runbook.Do("The safe way: take it out, and use kubectl atmostone ack at the moment you need it.")},
			},
		})
	}
	if kinds.Of(object) == kinds.Postgres {
		return nil
	}
	set, isSet := object.(*appsv1.StatefulSet)
	if !isSet || ptr.Deref(set.Spec.Template.Spec.TerminationGracePeriodSeconds, 1) != 0 {
		look(policy.TwoWriters.Key(), object.GetAnnotations(), "its manifest")
	}
	look(policy.DataLoss.Key(), object.GetAnnotations(), "its manifest")
	if isSet {
		// The guard itself refuses the other key here.
		look(policy.DataLoss.Key(), set.Spec.Template.Annotations, "its pod template", "spec", "template")
		for i, claim := range set.Spec.VolumeClaimTemplates {
			for _, key := range []string{policy.TwoWriters.Key(), policy.DataLoss.Key()} {
				look(key, claim.Annotations, "its volumeClaimTemplate "+claim.Name, "spec", "volumeClaimTemplates", strconv.Itoa(i))
			}
		}
	}
	return findings
}
