package output

import (
	"strings"
	"testing"
	"time"
)

func TestProgressInALogIsALineNowAndThen(t *testing.T) {
	var log strings.Builder
	var now time.Time
	progress := NewProgress(&log, func() time.Time { return now })
	for page := 1; page <= 5; page++ {
		now = now.Add(time.Second)
		progress.Read("pods", 500*page)
	}
	progress.Done()
	if want := "Reading pods: 1000\nReading pods: 2000\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}

func TestProgressInALogDoesNotRepeatItself(t *testing.T) {
	var log strings.Builder
	var now time.Time
	progress := NewProgress(&log, func() time.Time { return now })
	for _, line := range []string{"0 of 2", "0 of 2", "1 of 2", "1 of 2"} {
		now = now.Add(logInterval)
		progress.Show(line)
	}
	if want := "0 of 2\n1 of 2\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}
