package history

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

func TestAFailedReadOfPodsChangesNoFate(t *testing.T) {
	for _, tc := range []struct {
		node *corev1.Node
		from Fate
		// want is what comes of it if the read finds no pod.
		want Release
	}{
		{node("Unknown", -60, "b1"), Fate{Release: Pending}, Expired},
		{node("True", 100, "b1"), Fate{Release: Returned, Heard: at(105), Back: at(100)}, NotReplaced},
	} {
		for _, members := range []int{few, few + 1} {
			entry := Entry{Act: Act{Node: "n1", BootID: "b1"}, Time: at(0), Last: at(0), ReadyChanged: at(-60)}
			for i := range members {
				entry.Objects = append(entry.Objects, Object{Namespace: "db", Name: fmt.Sprint("pg-", i), UID: types.UID(fmt.Sprint(i)), Fate: tc.from})
			}
			tc.node.Name = entry.Node
			objects := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
			testutil.Must(t, objects.Add(tc.node))
			core := &fake.FakeCoreV1{Fake: &clienttesting.Fake{}}
			core.AddReactor("*", "*", clienttesting.ObjectReaction(objects))
			run := func() (map[types.UID]Fate, error) {
				r := &round{began: time.Now(), gone: sets.New[string]()}
				err := r.run(t.Context(), reader{core: core}, &History{Entries: []Entry{entry}})
				return r.fates, err
			}

			if fates, err := run(); err != nil || len(fates) != members || fates["0"].Release != tc.want {
				t.Errorf("%d that were %s came to %+v (%v), want %s", members, tc.from.Release, fates, err, tc.want)
			}
			down := errors.New("down")
			core.PrependReactor("*", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, down })
			if fates, err := run(); !errors.Is(err, down) || len(fates) > 0 {
				t.Errorf("after a failed read, %d that were %s came to %+v (%v)", members, tc.from.Release, fates, err)
			}
		}
	}
}
