package server

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"atmostone.io/atmostone/e2e/internal/guard"
	"atmostone.io/atmostone/internal/dev/poll"
	"atmostone.io/atmostone/internal/dev/process"
	"atmostone.io/atmostone/internal/dev/testutil"
)

const lostLines = "atmostone_log_lines_lost_total"

// newPipe returns a named pipe, and a reader that keeps it open.
func newPipe(t *testing.T) (path string, reader *os.File) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "log")
	testutil.Must(t, syscall.Mkfifo(path, 0o600))
	return path, openPipe(t, path)
}

func openPipe(t *testing.T, path string) *os.File {
	t.Helper()
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	testutil.Must(t, err)
	t.Cleanup(func() { reader.Close() })
	testutil.Must(t, reader.SetReadDeadline(time.Now().Add(poll.Patience)))
	return reader
}

// refuse wants n force deletes refused by the guard itself.
func refuse(t *testing.T, user string, n int) {
	t.Helper()
	client := podsAs(t, user, newWorkload(t))
	testutil.Must(t, createMember(t.Context(), client, "pg-0"))
	testutil.InParallel(t, 32, n, func(i int) error {
		err := force(t.Context(), client, "pg-0")
		return testutil.Unless(err != nil && guard.Refused(err.Error()), "force delete %d got %.300v", i, err)
	})
}

// refuseDirectly sends the reviews itself, since the API server takes several times as long over each as the guard does.
func refuseDirectly(t *testing.T, g *guard.Guard, n int) {
	t.Helper()
	pods := podsAs(t, "alice", newWorkload(t))
	testutil.Must(t, createMember(t.Context(), pods, "pg-0"))
	pod, err := pods.Get(t.Context(), "pg-0", metav1.GetOptions{})
	testutil.Must(t, err)
	review, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: uuid.NewUUID(), Operation: admissionv1.Delete, Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"},
			Namespace: pod.Namespace, Name: pod.Name, UserInfo: authenticationv1.UserInfo{Username: "alice"},
			OldObject: runtime.RawExtension{Object: pod}, Options: runtime.RawExtension{Object: metav1.NewDeleteOptions(0)},
		},
	})
	testutil.Must(t, err)
	url, err := g.URL(t.Context())
	testutil.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle(t))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: n}}
	defer client.CloseIdleConnections()
	testutil.InParallel(t, 32, n, func(i int) error {
		response, err := client.Post(url, "application/json", bytes.NewReader(review))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		return testutil.Unless(bytes.Contains(answer, []byte(`"allowed":false`)), "review %d got %.300s (%v)", i, answer, err)
	})
}

// overflow makes more lines than the log's queue holds, and returns how many.
func overflow(t *testing.T) int {
	t.Helper()
	const n = 200
	refuse(t, strings.Repeat("a", 64<<10), n)
	return n
}

func awaitLost(t *testing.T, g *guard.Guard, atLeast int) (lost int) {
	t.Helper()
	testutil.Must(t, g.Await(t.Context(), func(ctx context.Context) error {
		metrics, err := g.Metrics(ctx)
		lost = int(metrics.Sum(lostLines, nil))
		return testutil.Unless(lost >= atLeast, "%d lines are counted as lost, want %d; %v", lost, atLeast, err)
	}))
	return lost
}

// readUntilReported reads until the log has owned up to that many lost lines, and counts the decisions on the way.
func readUntilReported(t *testing.T, log io.Reader, lost int) (decisions, reported int) {
	t.Helper()
	for lines := bufio.NewReader(log); reported < lost; {
		text, err := lines.ReadBytes('\n')
		testutil.Must(t, err)
		var line struct {
			Msg   string
			Lines int
		}
		testutil.Must(t, json.Unmarshal(text, &line))
		switch line.Msg {
		case "decision":
			decisions++
		case "log lines were lost":
			reported += line.Lines
		}
	}
	return decisions, reported
}

func TestAStuckLogChangesNoAnswerAndOwnsUpToWhatItLost(t *testing.T) {
	site := takeTurn(t)
	path, reader := newPipe(t)
	g := guard.ForTest(t, site.ControlPlane, guard.Options{Output: path})
	sent := overflow(t)
	lost := awaitLost(t, g, 1)
	if decisions, reported := readUntilReported(t, reader, lost); reported != lost || decisions+lost != sent {
		t.Errorf("of %d lines, %d were written and %d counted as lost, and the log reports %d", sent, decisions, lost, reported)
	}
}

func TestAStuckLogDoesNotHoldUpTheExit(t *testing.T) {
	site := takeTurn(t)
	path, _ := newPipe(t)
	g := guard.ForTest(t, site.ControlPlane, guard.Options{Output: path})
	overflow(t)
	testutil.Must(t, g.Stop())
	wantNoRegistration(t)
}

func TestAStuckLogDoesNotHoldUpAFailure(t *testing.T) {
	site := takeTurn(t)
	path, _ := newPipe(t)
	// The error quotes the flag, and so is more than a pipe holds.
	cmd := site.Command(context.Background(), "sh", "-c", `exec "$@" 2>"$0"`, path,
		binary(t), "serve", "--listen="+strings.Repeat("x", 100<<10))
	running, err := process.Start(cmd, filepath.Join(t.TempDir(), "atmostone.log"))
	testutil.Must(t, err)
	if err := running.Wait(); !strings.Contains(fmt.Sprint(err), "exit status 1") {
		t.Errorf("got %v, want the exit status 1", err)
	}
}

func TestAClosedLogChangesNoAnswerAndOwnsUpToWhatItLost(t *testing.T) {
	site := takeTurn(t)
	path, reader := newPipe(t)
	g := guard.ForTest(t, site.ControlPlane, guard.Options{Output: path})
	testutil.Must(t, reader.Close())
	refuse(t, "alice", 10)
	lost := awaitLost(t, g, 10)
	_, reported := readUntilReported(t, openPipe(t, path), lost)
	if counted := awaitLost(t, g, lost); reported > counted {
		t.Errorf("the log reports %d lost lines, and %d are counted", reported, counted)
	}
}

func TestAFullLogChangesNoAnswer(t *testing.T) {
	site := takeTurn(t)
	g := guard.ForTest(t, site.ControlPlane, guard.Options{Output: "/dev/full"})
	before := awaitLost(t, g, 1)
	refuse(t, "alice", 10)
	awaitLost(t, g, before+10)
}

// Nobody reads until the guard is on its way out, which is the slowest that a log can be and lose nothing.
func TestAZonesDecisionsAllReachTheLogByTheExit(t *testing.T) {
	site := takeTurn(t)
	const zone = 5000
	path, reader := newPipe(t)
	g := guard.ForTest(t, site.ControlPlane, guard.Options{Output: path})
	refuseDirectly(t, g, zone)

	testutil.Must(t, syscall.Kill(g.PID(), syscall.SIGTERM))
	testutil.Await(t, "the guard to stop serving", func(ctx context.Context) error {
		_, err := site.Get(ctx, "http://"+g.MetricsAddress+"/healthz")
		return testutil.Unless(err != nil, "it still serves")
	})
	log, err := io.ReadAll(reader)
	testutil.Must(t, err)
	testutil.Must(t, g.Wait())
	decisions, err := guard.Decisions[struct{}](string(log))
	testutil.Must(t, err)
	if len(decisions) != zone {
		t.Errorf("%d of %d decisions are in the log", len(decisions), zone)
	}
}
