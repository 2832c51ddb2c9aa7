package history

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"atmostone.io/atmostone/internal/dev/testutil"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/runbook"
)

var epoch = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func entry(kind Kind, caller policy.Caller, node string, after time.Duration, objects ...Object) Entry {
	at := epoch.Add(after)
	return Entry{Act: Act{Kind: kind, User: "alice", Caller: caller, Node: node, BootID: "0c1f5b7e-52d4-4c6e-9a43-7d1f0e8b2a61"}, Time: at, Last: at, Objects: objects}
}

func pod(release Release) Object {
	return Object{Namespace: "payments-production", Name: "postgres-shard-1234", UID: uuid.NewUUID(), Fate: Fate{Release: release}}
}

// Never change this file: it is what users have stored.
func TestVersion1OpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.json")
	testutil.Must(t, err)
	h, err := parse(string(text))
	testutil.Must(t, err)
	again, err := h.fit()
	testutil.Must(t, err)
	if want := strings.ReplaceAll(string(text), "\n", ""); string(again) != want {
		t.Errorf("written again, it is\n%s\nwant\n%s", again, want)
	}
}

func TestWhatCannotBeUsedSaysWhy(t *testing.T) {
	for text, want := range map[string]error{
		``: nil, `{"version":1,"entries":[{`: ErrCorrupt, `{}`: ErrCorrupt, `[]`: ErrCorrupt, `{"version":2,"entries":{"a":1}}`: ErrLater,
	} {
		if _, err := parse(text); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func TestABurstIsGroupedAndARetryAddsNothing(t *testing.T) {
	var h History
	first, claim := pod(Pending), pod("")
	flapped := entry(Override, policy.Person, "n1", time.Minute, pod(Pending))
	flapped.ReadyChanged = epoch
	label := func(after time.Duration, summary string) Entry {
		e := entry(LabelChanged, policy.Person, "", after, first)
		e.Summary = summary
		return e
	}
	for _, step := range []struct {
		what    string
		entry   Entry
		changed bool
		entries int
	}{
		{"the first", entry(Override, policy.Person, "n1", 0, first), true, 1},
		{"its retry", entry(Override, policy.Person, "n1", time.Minute, first), false, 1},
		{"another pod", entry(Override, policy.Person, "n1", time.Minute, pod(Pending)), true, 1},
		{"another node", entry(Override, policy.Person, "n2", time.Minute, pod(Pending)), true, 2},
		{"after the burst", entry(Override, policy.Person, "n1", burst, pod(Pending)), true, 3},
		{"another kind", entry(Trashed, policy.Automation, "", 0, claim), true, 4},
		{"its repeat", entry(Trashed, policy.Automation, "", time.Second, claim), false, 4},
		{"a node that has flapped", flapped, true, 5},
		{"a label removed", label(0, "removed"), true, 6},
		{"set", label(time.Second, "set"), true, 7},
		{"and removed again", label(2*time.Second, "removed"), true, 8},
		{"a retry of the second", label(time.Second, "set"), false, 8},
	} {
		if changed := h.add(step.entry); changed != step.changed || len(h.Entries) != step.entries {
			t.Errorf("%s: changed = %v with %d entries, want %v with %d", step.what, changed, len(h.Entries), step.changed, step.entries)
		}
	}
}

func TestAZoneFitsAndOpenReleasesAreDroppedLast(t *testing.T) {
	h := History{Version: Version}
	for i := range 5000 {
		h.add(entry(Override, policy.Person, fmt.Sprint("ip-10-0-12-", i%100, ".eu-west-1.compute.internal"), 0, pod(Pending)))
	}
	if _, err := h.fit(); err != nil || h.Dropped.Entries != 0 || len(h.Entries) != 100 {
		t.Fatalf("a zone takes %d entries, and %d were dropped (%v)", len(h.Entries), h.Dropped.Entries, err)
	}
	const later = 1000
	for i := range later {
		h.add(entry(Override, policy.Person, "n1", time.Duration(i+1)*time.Hour, pod(Rebooted)))
	}
	text, err := h.fit()
	testutil.Must(t, err)
	want := Dropped{Entries: 100 + later - len(h.Entries)}
	want.Newest = epoch.Add(time.Duration(want.Entries) * time.Hour)
	if len(text) > maxBytes || want.Entries == 0 || h.Dropped != want || len(h.Unsettled()) != 5000 {
		t.Errorf("%d bytes hold %d open releases, and it dropped %+v; want all 5000, and %+v", len(text), len(h.Unsettled()), h.Dropped, want)
	}
}

func TestWhoDeletedAClaim(t *testing.T) {
	var h History
	claims := make([]kinds.Ref, 2000)
	for i := range claims {
		claims[i] = kinds.Claim.Ref("db", fmt.Sprint("data-", i))
		claims[i].UID = uuid.NewUUID()
	}
	record := func(user string, caller policy.Caller, outcome policy.Outcome, object kinds.Ref, affected ...kinds.Ref) {
		for _, e := range entriesFor(&policy.Decision{Rule: policy.RuleVolume, Outcome: outcome, Caller: caller, Object: object, Affected: affected}, user, epoch) {
			h.add(e)
		}
	}
	record("bob", policy.Person, policy.Deny, claims[0], claims[0])
	record("alice", policy.Person, policy.Warn, kinds.Namespace.Ref("", "db"), claims[1:]...)
	record("operator", policy.Automation, policy.Admit, claims[1], claims[1])
	if by := h.Deleters(); len(by) != 1999 || by[claims[1].UID] != "alice" || len(h.Entries) != 5 {
		t.Errorf("%d entries name %d claims, and the second was deleted by %q", len(h.Entries), len(by), by[claims[1].UID])
	}
}

func TestAutomationNeverCrowdsOutAPersonOrAnOverlap(t *testing.T) {
	closed := pod(Overlapped)
	closed.Overlap = &Overlap{DealtWith: &Mark{}}
	for _, kind := range []Kind{NodeDeleted, OutOfService, VolumeDeleted} {
		h := History{Version: Version}
		h.add(entry(Override, policy.Person, "kept", 0, pod(Rebooted)))
		h.add(entry(Force, policy.Automation, "kept", time.Second, closed))
		for i := range 3000 {
			h.Entries = append(h.Entries, entry(kind, policy.Automation, fmt.Sprint(i), time.Hour, pod(Open), pod(Returned)))
		}
		if _, err := h.fit(); err != nil || h.Dropped.Entries == 0 || h.Entries[0].Node != "kept" || h.Entries[1].Node != "kept" {
			t.Errorf("%s: %d were dropped (%v), and the oldest are on %s and %s", kind, h.Dropped.Entries, err, h.Entries[0].Node, h.Entries[1].Node)
		}
	}
}

func TestEachRequestOfABurstKeepsItsTime(t *testing.T) {
	var stored, one, other History
	old := entry(ClaimDeleted, policy.Person, "", 0, pod(""), pod(""))
	old.Last = epoch.Add(9 * time.Second)
	stored.Entries = []Entry{old}
	// Two replicas write their batches out of order.
	want := map[types.UID]time.Time{}
	for batch, seconds := range map[*History][]time.Duration{&one: {70, 200, 70}, &other: {130, 20}} {
		for _, s := range seconds {
			e := entry(ClaimDeleted, policy.Person, "", s*time.Second, pod(""))
			batch.add(e)
			want[e.Objects[0].UID] = e.Time
		}
	}
	for _, batch := range []History{one, other, one} {
		stored.merge(batch)
	}
	if len(stored.Entries) != 2 || !cmp.Equal(stored.Entries[0].Requests(), []Entry{old}) {
		t.Fatalf("want the undated entry as it was, and one more, got %+v", stored.Entries)
	}
	got := map[types.UID]time.Time{}
	for _, request := range stored.Entries[1].Requests() {
		for _, o := range request.Objects {
			got[o.UID] = request.Last
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheTallyIsBoundedAndTakesNoRoomFromTheEntries(t *testing.T) {
	h := History{Version: Version}
	for i := range 3000 {
		h.Entries = append(h.Entries, entry(Override, policy.Person, fmt.Sprint(i), 0, pod(Rebooted)))
	}
	_, err := h.fit()
	testutil.Must(t, err)
	entries := len(h.Entries)
	const users, each = maxCounts + 50, maxNamespaces + 5
	for user := range users {
		for namespace := range each {
			d := &policy.Decision{Namespace: fmt.Sprintf("%063d", namespace), Runbook: runbook.Runbook{Facts: []string{strings.Repeat("\x01", 999)}}}
			h.WouldDeny.add(countOf(d, fmt.Sprint(user), epoch.Add(time.Duration(user)*time.Second)))
		}
	}
	text, err := h.fit()
	testutil.Must(t, err)
	counts := h.WouldDeny.Counts
	if len(text) > 1<<20 || len(h.Entries) != entries || len(counts)+h.WouldDeny.Dropped.Entries != users {
		t.Errorf("%d bytes hold %d of %d entries, and %d counts with %d dropped", len(text), len(h.Entries), entries, len(counts), h.WouldDeny.Dropped.Entries)
	}
	if last := counts[len(counts)-1]; last.User != fmt.Sprint(users-1) || last.Requests != each || last.Elsewhere != each-maxNamespaces {
		t.Errorf("the last count is %+v", last)
	}
}

func TestPeoplesEntriesLeaveRoomForAutomationsNewestReleases(t *testing.T) {
	h := History{Version: Version}
	for i := range 4000 {
		h.Entries = append(h.Entries, entry(ClaimDeleted, policy.Person, fmt.Sprint(i), 0, pod("")))
	}
	for i := range 1000 {
		h.Entries = append(h.Entries, entry(TrustedForce, policy.Automation, fmt.Sprint(i), time.Duration(i+1)*time.Second, pod(Open)))
	}
	text, err := h.fit()
	testutil.Must(t, err)
	open := h.Unsettled()
	if len(text)+maxTallyBytes > 1<<20 || len(open) < 100 || open[len(open)-1].Entry.Node != "999" {
		t.Errorf("%d bytes hold %d open releases", len(text), len(open))
	}
}
