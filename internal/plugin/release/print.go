package release

import (
	"cmp"
	"fmt"
	"time"

	"atmostone.io/atmostone/internal/plugin/kube"
	"atmostone.io/atmostone/internal/plugin/output"
	"atmostone.io/atmostone/policy/disks"
	"atmostone.io/atmostone/policy/kinds"
	"atmostone.io/atmostone/policy/machine"
	"atmostone.io/atmostone/policy/runbook"
)

func printRefusal(out *output.Printer, s survey) {
	name := s.node.Name
	out.Gap()
	switch {
	case s.tainted():
		out.Sayf(output.Bad, "%s has the out-of-service taint, but seems to be running.", name)
	case s.signOfLife():
		out.Sayf(output.Bad, "Refused: %s seems to be running. Nothing was changed.", name)
	default:
		out.Sayf(output.Bad, "Refused: nothing confirms that %s is off. Nothing was changed.", name)
	}
	out.Say(output.Plain, s.holds())
	wait := "wait a minute"
	if s.unconfirmed() {
		out.Say(output.Plain, machine.ShutdownTaintSentence)
		wait = "wait for the taint " + machine.ShutdownTaintKey
	}
	out.Say(output.Plain, append(s.node.Sentences(s.now), s.ack.Problem(s.now))...)
	printMembers(out, s)

	var steps []runbook.Step
	switch {
	case s.tainted() && s.node.State == machine.Ready:
		steps = append(steps, runbook.Do("If it has been repaired, let it run pods again:", s.ref().Plugin("release", "--undo")))
	case s.node.State == machine.Ready:
		steps = append(steps, runbook.Do("Its kubelet can stop the pods itself, and confirm it:", s.node.Drain()))
	case !s.tainted():
		steps = append(steps, runbook.Do("If you can reach the machine, fix its kubelet or its network. Its pods then need not move."))
	}
	out.Steps(append(steps,
		runbook.Do("Power off "+s.node.Label()+", "+wait+", and run this again:", s.ref().Plugin("release")),
		runbook.Do("If you have seen that the machine is off, and this is a false alarm, say so first:",
			output.Acknowledge(s.ref()), s.ref().Plugin("release"))))
}

func (s survey) holds() string {
	holds := "no stateful pod"
	if len(s.members) > 0 {
		holds = runbook.Count(len(s.members), "stateful pod")
		if !s.node.State.Stopped() {
			holds += " that may still be running"
		}
	}
	return fmt.Sprintf("%s %s, and holds %s.", s.node.Name, s.node.Describe(s.now), holds)
}

func printSurvey(out *output.Printer, s survey, guard kube.Guard) {
	out.Say(output.Strong, s.holds())
	out.Say(output.Plain, guard.Caveat())
	printMembers(out, s)
	out.Gap()
	if s.signOfLife() {
		out.Say(output.Caution, s.node.Sentences(s.now)...)
		out.Sayf(output.Caution, "It seems to be running. Going on, since the Node has the annotation %s.", s.ack.Key)
	} else {
		out.Say(output.Plain, s.node.ProbeSentences()...)
	}
}

func printMembers(out *output.Printer, s survey) {
	var rows []output.Row
	for _, pod := range s.members {
		claims := cmp.Or(runbook.List(disks.Mounted(&pod.Spec)), "<none>")
		rows = append(rows, output.Cells(output.Plain, kinds.RefTo(pod).String(), output.Status(pod, pod.Status.Phase), claims))
	}
	out.Gap()
	out.Table([]string{"POD", "STATUS", "PVCS"}, rows)
}

// printStakes says what the person is about to vouch for.
func printStakes(out *output.Printer, s survey, census kube.Census) {
	if s.node.Unprobed() && !s.signOfLife() {
		out.Say(output.Plain, "Nothing here can tell whether the machine is off or only cut off.")
	}
	out.Say(output.Caution, census.SilentTogether(s.node.Name)...)
	out.Sayf(output.Strong, "Power off %s, and keep it off.", s.node.Label())
	out.Say(output.Plain, "If it is still running, each of these pods will run twice.")
	out.Gap()
}

func printTaint(out *output.Printer, before, after survey, dryRun bool) {
	switch {
	case before.tainted():
		out.Sayf(output.Plain, "%s already has the out-of-service taint.", before.node.Name)
	case after.tainted():
		out.Sayf(output.Plain, "Somebody else added the out-of-service taint to %s meanwhile.", before.node.Name)
	case dryRun:
		out.Sayf(output.Plain, "Dry run: the API server would accept the out-of-service taint on %s. Nothing was changed.",
			before.node.Name)
	default:
		out.Sayf(output.Good, "Added the out-of-service taint to %s.", before.node.Name)
	}
}

// progressLog prints one aligned line for each change.
type progressLog struct {
	out   *output.Printer
	start time.Time
	width int
}

func startLog(out *output.Printer, members []member, now time.Time) progressLog {
	out.Sayf(output.Plain, "Following %s. It is safe to interrupt this and run it again.", runbook.Count(len(members), "stateful pod"))
	out.Gap()
	log := progressLog{out: out, start: now}
	for _, m := range members {
		log.width = max(log.width, len(m.ref.String()))
	}
	return log
}

func (l progressLog) print(m member, now time.Time) {
	tone := output.Plain
	if m.progress.done {
		tone = output.Good
	}
	l.out.Sayf(tone, "%-*s   %s (%s)", l.width, m.ref, m.progress.text, runbook.Age(now.Sub(l.start)))
}

func printUnfollowed(out *output.Printer, s survey, members int) {
	out.Gap()
	if members > 0 {
		out.Step("", runbook.Do("To follow its stateful pods until they run elsewhere:", s.ref().Plugin("release")))
	}
	out.Step("", output.LiftTaint(s.ref()))
}

func printRecovered(out *output.Printer, s survey) {
	out.Gap()
	out.Sayf(output.Good, "Released: every stateful pod has left %s.", s.node.Name)
	out.Step("", output.LiftTaint(s.ref()))
}

func printTimeout(out *output.Printer, s survey, waiting []member) {
	out.Gap()
	out.Sayf(output.Bad, "Stopped waiting, with %s not yet running elsewhere. The taint stays.", runbook.Count(len(waiting), "pod"))
	var explain []runbook.Command
	for _, m := range waiting[:min(len(waiting), runbook.MaxListed)] {
		explain = append(explain, m.ref.Plugin("explain"))
	}
	why := "To see why:"
	if len(explain) < len(waiting) {
		why = fmt.Sprintf("To see why, for the first %d:", len(explain))
	}
	out.Step("", runbook.Do(why, explain...))
	out.Step("", runbook.Do("To go on waiting:", s.ref().Plugin("release")))
}

func printUndo(out *output.Printer, s survey, dryRun bool) {
	switch {
	case !s.tainted():
		out.Sayf(output.Plain, "%s has no out-of-service taint. Nothing was changed.", s.node.Name)
		return
	case dryRun:
		out.Sayf(output.Plain, "Dry run: the API server would lift the out-of-service taint from %s. Nothing was changed.", s.node.Name)
	default:
		out.Sayf(output.Good, "Lifted the out-of-service taint from %s.", s.node.Name)
	}
	if s.node.State != machine.Ready && len(s.members) > 0 {
		out.Sayf(output.Caution, "It is not Ready, and still holds %s. Without the taint, Kubernetes waits for its kubelet.",
			runbook.Count(len(s.members), "stateful pod"))
	}
}
