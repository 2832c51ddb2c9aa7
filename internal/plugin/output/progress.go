package output

import (
	"fmt"
	"io"
	"time"
)

// logInterval is how often progress goes to a stream that cannot take a line back.
const logInterval = 2 * time.Second

// Progress shows how far a long run has come: on a terminal as one line that is rewritten, and
// elsewhere as a line now and then, so that a short run leaves nothing in a log.
type Progress struct {
	out      io.Writer
	terminal bool
	now      func() time.Time
	logged   time.Time
	last     string
}

// NewProgress returns progress that has shown nothing yet.
func NewProgress(out io.Writer, now func() time.Time) *Progress {
	return &Progress{out: out, terminal: IsTerminal(out), now: now, logged: now()}
}

// Read says how many objects of a resource have been read so far.
func (p *Progress) Read(resource string, count int) {
	p.Show(fmt.Sprintf("Reading %s: %d", resource, count))
}

// Show says how far it has come, in a line that has no text from the cluster.
func (p *Progress) Show(line string) {
	if p.terminal {
		fmt.Fprintf(p.out, "\r%-60s", line)
	} else if now := p.now(); line != p.last && now.Sub(p.logged) >= logInterval {
		p.logged, p.last = now, line
		fmt.Fprintln(p.out, line)
	}
}

// Done takes the line off the terminal.
func (p *Progress) Done() {
	if p.terminal {
		fmt.Fprintf(p.out, "\r%60s\r", "")
	}
}
