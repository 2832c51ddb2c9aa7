package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

type style string

const (
	unstyled style = ""
	bold     style = "1"
	faint    style = "2"
	red      style = "31"
	cyan     style = "36"
)

// screen prints the story. On a terminal it uses colour, and leaves time to read.
type screen struct {
	out    io.Writer
	colour bool
	pause  time.Duration
}

func newScreen(out *os.File) screen {
	if !term.IsTerminal(int(out.Fd())) {
		return screen{out: out}
	}
	return screen{out: out, colour: os.Getenv("NO_COLOR") == "", pause: 3 * time.Second}
}

func (s screen) heading(ctx context.Context, text string) {
	select {
	case <-time.After(s.pause):
	case <-ctx.Done():
	}
	s.print(bold, "", "\n"+text+"\n")
}

func (s screen) note(format string, args ...any) { s.print(faint, "", fmt.Sprintf(format, args...)) }

func (s screen) plain(format string, args ...any) { s.shell(unstyled, fmt.Sprintf(format, args...)) }

func (s screen) prompt(line string) { s.shell(cyan, "$ "+line) }

// shell prints what a terminal would show, set in from the narration.
func (s screen) shell(st style, text string) { s.print(st, "   ", strings.TrimRight(text, "\n")) }

func (s screen) print(st style, indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if s.colour && st != unstyled {
			line = "\x1b[" + string(st) + "m" + line + "\x1b[0m"
		}
		fmt.Fprintln(s.out, indent+line)
	}
}
