// Package history has the verbs that read the guard's history: who overrode what, and what enforce would have refused.
package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	stored "atmostone.io/atmostone/internal/history"
	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/kinds"
)

var Kinds = kube.Kinds{
	kinds.Pod, kinds.Node, kinds.Namespace, kinds.Claim, kinds.Volume, kinds.Attachment, kinds.Set, kinds.Postgres, kinds.CRD,
}

// Query selects entries. The zero value selects all.
type Query struct {
	Since     time.Duration
	Namespace string
	Target    kube.Target
}

// Show reads the history, which needs no running guard.
func Show(ctx context.Context, s *kube.Session, g kube.Guard, q Query) (*Report, error) {
	store, h, err := read(ctx, s, g)
	if err != nil {
		return nil, err
	}
	return q.report(store, h, s.Now()), nil
}

func read(ctx context.Context, s *kube.Session, g kube.Guard) (stored.Store, *stored.History, error) {
	store, err := s.FindHistory(ctx, g)
	if err != nil {
		return store, nil, err
	}
	h, err := store.Read(ctx)
	if err != nil {
		return store, nil, unusable(store, err)
	}
	return store, h, nil
}

// markDealtWith ends the alert of each overlap that the query selects.
func markDealtWith(ctx context.Context, s *kube.Session, g kube.Guard, q Query, reason string) (*Report, error) {
	store, err := s.FindHistory(ctx, g)
	if err != nil {
		return nil, err
	}
	mark := &stored.Mark{User: cmp.Or(s.User(ctx), "somebody"), Time: s.Now().UTC().Truncate(time.Second), Reason: reason}
	var report *Report
	err = store.Update(ctx, func(h *stored.History) bool {
		chosen := map[types.UID]bool{}
		for m := range h.Members() {
			if m.Overlap.Open() && q.selects(*m.Entry, *m.Object, s.Now()) {
				chosen[m.UID] = true
			}
		}
		for m := range h.Members() {
			if m.Overlap.Open() && chosen[m.UID] {
				m.Overlap.DealtWith = mark
			}
		}
		report = q.report(store, h, s.Now())
		report.Marked = len(chosen)
		return report.Marked > 0
	})
	switch {
	case err != nil:
		return nil, unusable(store, err)
	case report.Marked == 0:
		return nil, errors.New("there is no such overlap to deal with, so nothing was changed")
	}
	return report, nil
}

// selects takes the zero Object for an entry that has none. An overlap is as recent as its end.
func (q Query) selects(e stored.Entry, o stored.Object, now time.Time) bool {
	last, home := e.Last, o.Namespace
	if o.Overlap != nil {
		last = o.Overlap.Until
	}
	if e.ObjectKind == kinds.Namespace.Name {
		home = o.Name
	}
	switch kind := q.Target.Kind; {
	case q.Since > 0 && now.Sub(last) > q.Since, q.Namespace != "" && home != q.Namespace:
		return false
	case kind == nil, kind == kinds.Node && (e.Node == q.Target.Name || o.Overlap != nil && o.Overlap.NewNode == q.Target.Name):
		return true
	case kind == kinds.Volume && o.Volume == q.Target.Name:
		return true
	default:
		return e.ObjectKind == kind.Name && o.Name == q.Target.Name
	}
}

func unusable(store stored.Store, err error) error {
	_, cure := kube.HistoryFault(store, err)
	return output.Curable{Err: err, Cure: cure}
}
