package server

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

// disk takes as many bytes as it has room for.
type disk struct {
	mu   sync.Mutex
	room int
	text bytes.Buffer
}

func (d *disk) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, _ := d.text.Write(p[:min(len(p), d.room)])
	if d.room -= n; n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (d *disk) free() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.room = 1 << 20
}

// brief shortens each report to its count.
func brief(log string) string {
	return regexp.MustCompile(`\{"time":"[^"]+","level":"ERROR","msg":"log lines were lost","lines":(\d+)}`).ReplaceAllString(log, "lost $1")
}

func TestAFullDiskSpoilsOneLineAndIsReportedOnceItHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &disk{room: len("first\nsec")}
		q := newLogQueue(out, prometheus.NewRegistry())
		defer q.Close()
		for _, line := range []string{"first", "second", "third"} {
			fmt.Fprintln(q, line)
		}
		time.Sleep(time.Minute)
		out.free()
		time.Sleep(time.Minute)
		synctest.Wait()
		if got, want := brief(out.text.String()), "first\nsec\nlost 2\n"; got != want || testutil.ToFloat64(q.lost) != 2 {
			t.Errorf("got %q and a count of %v, want %q", got, testutil.ToFloat64(q.lost), want)
		}
	})
}

func TestAStuckOutputKeepsTheOldestLinesUpToTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, out := io.Pipe()
		q := newLogQueue(out, prometheus.NewRegistry())
		padding := strings.Repeat(".", logQueueBytes/4-len("0\n"))
		for i := range 7 {
			fmt.Fprintf(q, "%d%s\n", i, padding)
			synctest.Wait()
		}
		go func() {
			synctest.Wait()
			fmt.Fprintln(q, "later")
			q.Close()
			out.Close()
		}()
		log, _ := io.ReadAll(reader)
		if got, want := brief(strings.ReplaceAll(string(log), padding, "")), "0\n1\n2\n3\nlost 3\nlater\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
