package bench

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"atmostone.io/atmostone/e2e/internal/cases"
)

// score counts the cases that should be refused, and those that should pass.
type score struct{ refuse, pass fraction }

type fraction struct{ right, of int }

func (f fraction) String() string { return fmt.Sprintf("%d of %d", f.right, f.of) }

func (s *score) add(shouldRefuse, refused bool) {
	f := &s.pass
	if shouldRefuse {
		f = &s.refuse
	}
	f.of++
	if refused == shouldRefuse {
		f.right++
	}
}

func (s score) row(name string) row {
	return row{name, s.refuse.String(), s.pass.String(), fraction{s.refuse.right + s.pass.right, s.refuse.of + s.pass.of}.String()}
}

// measureVerdicts plays the project's own cases as dry runs. It scores only whether a request is refused.
// The answers do not vary, so it takes one round at full size whatever the flags say.
func measureVerdicts(ctx context.Context, r run) (table, error) {
	return withCluster(ctx, func(c *cluster) (table, error) {
		r.say("staging the cases; a pod takes half a minute to become overdue")
		scenes, err := cases.Stage(ctx, c.Client, "case", cases.All())
		if err != nil {
			return table{}, err
		}
		rows := []row{{"", "should be refused", "should pass", "all"}}
		for _, who := range []contender{noGuard, baseline, atmostone} {
			s, err := under(ctx, c, who, func(installed) (score, error) { return play(ctx, who, scenes) })
			if err != nil {
				return table{}, fmt.Errorf("%s: %w", who, err)
			}
			rows = append(rows, s.row(who.name))
		}
		return table{"how many of the project's own cases each gets right", rows}, nil
	})
}

func play(ctx context.Context, who contender, scenes []*cases.Scene) (s score, err error) {
	for _, scene := range scenes {
		result, err := scene.Play(ctx, cases.DryRun)
		if who.refused != nil && apierrors.IsNotFound(err) {
			// The case passed with no guard. An admission policy fails like this when the object's Namespace is gone.
			s.add(scene.Want.Denied(), true)
			continue
		}
		if err != nil {
			return s, fmt.Errorf("%s: %w", scene.Case.Name, err)
		}
		refused := result.Refusal != ""
		if refused && (who.refused == nil || !who.refused(result.Refusal)) {
			return s, fmt.Errorf("%s: refused by something else: %s", scene.Case.Name, result.Refusal)
		}
		s.add(scene.Want.Denied(), refused)
	}
	return s, nil
}
