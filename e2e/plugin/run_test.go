package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/policy"
)

// runPlugin is `atmostone [-exit=N] ARGS...`. It insists on the exit code, and steadies the output.
func runPlugin(ts *testscript.TestScript, _ bool, args []string) {
	want, args := exitFlag(args)
	err := ts.Exec(string(guard.Plugin), args...)
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	wantExit(ts, err, want)
	fmt.Fprint(ts.Stdout(), steady(stdout))
	fmt.Fprint(ts.Stderr(), steady(stderr))
}

func exitFlag(args []string) (code string, rest []string) {
	if len(args) > 0 && strings.HasPrefix(args[0], "-exit=") {
		return strings.TrimPrefix(args[0], "-exit="), args[1:]
	}
	return "0", args
}

func wantExit(ts *testscript.TestScript, err error, want string) {
	got := 0
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = failed.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != want {
		ts.Fatalf("the exit code is %d, want %s", got, want)
	}
}

var (
	age       = regexp.MustCompile(`\b(\d+m\d+s|\d+m|\d+s)\b`)
	uid       = regexp.MustCompile(`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)`)
)

// steady takes out what differs between runs. An age is rounded down to three minutes, so that a
// script's 12m stays 12m on a slow machine, and whatever has just happened is 5s old.
func steady(output string) string {
	output = timestamp.ReplaceAllString(uid.ReplaceAllString(output, "UID"), "TIME")
	return age.ReplaceAllStringFunc(output, func(text string) string {
		d, _ := time.ParseDuration(text)
		if d = d.Truncate(3 * time.Minute); d == 0 {
			return "5s"
		}
		return fmt.Sprintf("%.0fm", d.Minutes())
	})
}

// eventually is `eventually PATTERN PROGRAM ARGS...`. It runs the program until its output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	start := time.Now()
	ts.Check(poll.Until(context.Background(), args[0], func(context.Context) error {
		err := ts.Exec(args[1], args[2:]...)
		if regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return nil
		}
		time.Sleep(min(time.Since(start)/2, 2*time.Second)) // Each try costs a process.
		return errors.Join(errors.New("no match"), err)
	}))
}

// paste is `paste TEXT`. It runs, in a shell, the commands of the step in stdout that has the text,
// with a reason in the place for one.
func paste(ts *testscript.TestScript, _ bool, args []string) {
	step := regexp.MustCompile(regexp.QuoteMeta(args[0]) + `.*\n((?: +.*\n)+)`).FindStringSubmatch(ts.ReadFile("stdout"))
	if step == nil {
		ts.Fatalf("no step with commands has %q", args[0])
		return
	}
	ts.Check(ts.Exec("sh", "-exc", strings.NewReplacer(policy.ReasonPlaceholder, "INC-7", policy.CheckedPlaceholder, "INC-7").Replace(step[1])))
}

// resave is `resave FORM FROM TO`. It writes a file again as some other program would.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[1])
	switch crlf := strings.ReplaceAll(text, "\n", "\r\n"); args[0] {
	case "notepad":
		text = "\uFEFF" + crlf
	case "powershell":
		var err error
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		ts.Check(err)
	default:
		ts.Fatalf("unknown form %q", args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o600))
}

// background is a run of the plugin that a script talks to.
type background struct {
	*process.Process
	stdin io.Writer
}

// start is `start ARGS...`. Its stdout and stderr are one stream, as on a terminal.
func (s *scene) start(ts *testscript.TestScript, args []string) {
	cmd := s.cluster.Command(s.ctx, filepath.Join(ts.Getenv("BIN"), string(guard.Plugin)), args...)
	stdin, err := cmd.StdinPipe()
	ts.Check(err)
	log := ts.MkAbs("plugin.log")
	ts.Check(os.RemoveAll(log))
	running, err := process.Start(cmd, log)
	ts.Check(err)
	s.plugin = background{running, stdin}
	ts.Defer(running.Kill)
}

// await is `await TEXT`.
func (s *scene) await(ts *testscript.TestScript, args []string) {
	ts.Check(s.plugin.AwaitLog(s.ctx, args[0]))
}

// typeLine is `type TEXT`.
func (s *scene) typeLine(ts *testscript.TestScript, args []string) {
	_, err := fmt.Fprintln(s.plugin.stdin, args[0])
	ts.Check(err)
}

// interrupt is Ctrl-C.
func (s *scene) interrupt(ts *testscript.TestScript, _ []string) {
	ts.Check(syscall.Kill(s.plugin.PID(), syscall.SIGINT))
}

// finish is `finish [-exit=N]`. All that the plugin printed becomes stdout.
func (s *scene) finish(ts *testscript.TestScript, args []string) {
	want, _ := exitFlag(args)
	err := s.plugin.Wait()
	fmt.Fprint(ts.Stdout(), steady(s.plugin.Logs()))
	wantExit(ts, err, want)
}
