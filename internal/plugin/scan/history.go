package scan

import (
	"context"

	"atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

// history shows what has come of the members that were freed. A guard goes on without its history, so
// one that cannot be read changes no exit code.
func (s scanner) history(ctx context.Context, session *kube.Session) {
	if s.report.Guard.Presence != kube.Registered {
		return
	}
	store := session.History(s.report.Guard)
	recorded, err := store.Read(ctx)
	if err != nil {
		cause, cure := kube.HistoryFault(store, err)
		s.suggest(HistoryUnread, kinds.ConfigMap.Ref(store.Namespace, history.Name), "overlaps and open releases are not shown: "+cause, cure)
		return
	}
	for _, member := range recorded.Unsettled() {
		switch {
		case s.report.Namespace != "" && member.Namespace != s.report.Namespace:
		case member.Overlap.Open():
			s.report.Findings = append(s.report.Findings, Finding{Kind: Overlap, Object: member.Ref(), Detail: "it " + member.Outcome(), Next: history.MarkStep(member)})
		default:
			s.suggest(OpenRelease, member.Ref(), "it "+member.Outcome(), runbook.Do(
				"See who freed it, and why:", kinds.Node.Ref("", member.Entry.Node).Plugin("history")))
		}
	}
}
