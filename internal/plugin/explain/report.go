// Package explain says why a pod, set, node, namespace, claim or volume is stuck, and what to do about it.
//
// gather.go reads the object's surroundings, and dryrun.go sends the attempts. The cause_*.go files turn that into a [Report],
// and read only through the view.
package explain

import (
	"time"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

// Cause is a reason for which an object is stuck, or a member is at risk.
type Cause string

const (
	SilentNode         Cause = "silent_node"
	SilentTogether     Cause = "silent_together"
	StoppedNode        Cause = "stopped_node"
	LeftoverTaint      Cause = "leftover_taint"
	UnmountHangs       Cause = "unmount_hangs"
	StopHangs          Cause = "stop_hangs"
	Finalizers         Cause = "finalizers"
	ZoneConflict       Cause = "zone_conflict"
	Unscheduled        Cause = "unscheduled"
	NotStarted         Cause = "not_started"
	StorageFault       Cause = "storage_fault"
	PostgresFence      Cause = "postgres_fence"
	NewDisk            Cause = "old_disk_in_trash"
	WaitsForGuard      Cause = "waits_for_guard"
	LocalVolumeInTrash Cause = "local_volume_in_trash"
	Overlap            Cause = "overlap"
)

type Report struct {
	Object kinds.Ref `json:"object"`
	// Causes is empty for an object that is not stuck.
	Causes []Cause `json:"causes"`
	// Summary is sentences, of which the first stands alone.
	Summary  []string   `json:"summary"`
	Evidence []Evidence `json:"evidence"`
	// Node is the node that bears on the object, if one does.
	Node    *machine.Machine      `json:"node,omitempty"`
	Witness machine.WitnessResult `json:"witness"`
	Guard   kube.Guard            `json:"guard"`
	// GuardDown means that the API server was seen not to reach a guard.
	GuardDown bool   `json:"guardDown,omitzero"`
	User      string `json:"user,omitempty"`
	// Destroys are the claims whose disks would go with the object, to the trash or for good.
	Destroys []kinds.Ref `json:"destroys,omitempty"`
	Answers  []Answer    `json:"answers"`
	// Steps are ordered safest first.
	Steps      []runbook.Step `json:"steps"`
	NotChecked []string       `json:"notChecked"`

	now time.Time
}

type Evidence struct {
	Subject string `json:"subject"`
	State   string `json:"state"`
	// Since is when it came to be so, if that is known.
	Since time.Time `json:"since,omitzero"`
}

// Answer is what the guard would say to a request that somebody in this position might try.
type Answer struct {
	Request string         `json:"request"`
	Outcome policy.Outcome `json:"outcome"`
	// Acknowledged is the outcome with a fresh acknowledgement on the object.
	Acknowledged policy.Outcome `json:"acknowledged"`
	// Rule is empty if none guards the request.
	Rule  policy.Rule `json:"rule,omitempty"`
	Basis Basis       `json:"basis"`
	// Forbidden means that the user lacks the right to send the request at all.
	Forbidden bool `json:"forbidden,omitzero"`
}

// Basis is where an answer comes from.
type Basis string

const (
	// DryRun is the API server's own answer to the request.
	DryRun Basis = "dry_run"
	// Computed is what the plugin's copy of the rules makes of it.
	Computed Basis = "computed"
)

func (r *Report) Code() output.ExitCode {
	return output.ExitFor(len(r.Causes) > 0, len(r.NotChecked) > 0)
}
