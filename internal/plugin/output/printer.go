// Package output is the one way to the terminal. Whatever passes through it is made printable, so a
// verb cannot forget to do that for text from the cluster.
package output

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"go.yaml.in/yaml/v3"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

	"atmostone.io/atmostone/policy/runbook"
)

// Tone is how a line looks on a terminal. Its words must say the same without it.
type Tone string

// The tones, as the parameters of an ANSI escape.
const (
	Plain   Tone = ""
	Strong  Tone = "1"
	Bad     Tone = "1;31"
	Good    Tone = "32"
	Caution Tone = "33"
	command Tone = "36"
)

// ToneOf returns the tone of a report's first line.
func ToneOf(code ExitCode) Tone {
	return [...]Tone{ExitClean: Good, ExitFindings: Bad, ExitError: Caution}[code]
}

// Printer writes text for a person, or JSON.
type Printer struct {
	out             io.Writer
	colour          bool
	connectionFlags []string

	// styles remembers how YAML quotes each string, which takes a parse to find out.
	styles map[string]yaml.Style

	started, gap bool
	err          error
}

// New returns a printer. It adds the flags to each kubectl command that it suggests, so that a
// pasted command reaches the cluster that was looked at.
func New(out io.Writer, connectionFlags ...string) *Printer {
	return &Printer{out: out, connectionFlags: connectionFlags, colour: printers.AllowsColorOutput(out)}
}

// IsTerminal reports whether a person is watching the stream.
func IsTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Err returns the first write that failed.
func (p *Printer) Err() error { return p.err }

// Gap puts one empty line between what has been printed and whatever comes next.
func (p *Printer) Gap() { p.gap = p.started }

// Resume says that another printer has written to the stream, so that a gap can follow.
func (p *Printer) Resume() { p.started = true }

// Say prints each line that is not empty.
func (p *Printer) Say(tone Tone, lines ...string) {
	for _, line := range lines {
		if line != "" {
			p.write(p.paint(tone, line) + "\n")
		}
	}
}

// Sayf prints one line.
func (p *Printer) Sayf(tone Tone, format string, args ...any) {
	p.Say(tone, fmt.Sprintf(format, args...))
}

// ask prints a question, and returns the line that is typed. That is empty if the input or the context ends first.
func (p *Printer) ask(ctx context.Context, in io.Reader, question string) (answer string) {
	p.write(p.paint(Strong, question) + " ")
	answers := make(chan string, 1)
	go func() {
		lines := bufio.NewScanner(in)
		lines.Scan()
		answers <- strings.TrimSpace(lines.Text())
	}()
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if file, ok := in.(*os.File); !ok || !IsTerminal(file) || ctx.Err() != nil {
		p.write("\n") // No terminal has echoed the end of the line.
	}
	return answer
}

// Section prints a title and indented lines, or nothing if there are no lines.
func (p *Printer) Section(tone Tone, title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	p.Gap()
	p.Say(tone, title)
	for _, line := range lines {
		p.Say(Plain, "  "+line)
	}
}

type Row struct {
	Tone  Tone
	Cells []string
}

func Cells(tone Tone, cells ...string) Row { return Row{Tone: tone, Cells: cells} }

// Table prints aligned columns, or nothing if there are no rows.
func (p *Printer) Table(header []string, rows []Row) {
	if len(rows) == 0 {
		return
	}
	rows = append([]Row{{Tone: Strong, Cells: header}}, rows...)
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for _, cell := range row.Cells {
			fmt.Fprint(columns, runbook.Printable(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
	lines := strings.Split(aligned.String(), "\n")
	for i, row := range rows {
		p.Say(row.Tone, strings.TrimRight(lines[i], " "))
	}
}

// Step prints one piece of advice, with its commands under it.
func (p *Printer) Step(prefix string, step runbook.Step) {
	p.Say(Plain, prefix+step.Text)
	for _, line := range step.Commands {
		p.Say(command, strings.Repeat(" ", len(prefix)+2)+line.With(p.connectionFlags...).String())
	}
}

// Steps prints numbered advice, or nothing if there is none.
func (p *Printer) Steps(steps []runbook.Step) {
	p.Gap()
	if len(steps) == 1 {
		p.Step("", steps[0])
		return
	}
	for i, step := range steps {
		if i == 0 {
			p.Say(Strong, "Next steps, safest first:")
		}
		p.Step(fmt.Sprintf("%d. ", i+1), step)
	}
}

func (p *Printer) paint(tone Tone, text string) string {
	text = runbook.Printable(text)
	if !p.colour || tone == Plain {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

func (p *Printer) write(text string) {
	if p.gap {
		text = "\n" + text
	}
	p.started, p.gap = true, false
	if p.err == nil {
		_, p.err = io.WriteString(p.out, text)
	}
}

// Confirm has a person type a word. The flag is the one that stands for that in a script.
func (p *Printer) Confirm(ctx context.Context, in io.Reader, question, word, flag string) error {
	switch answer := p.ask(ctx, in, question); answer {
	case word:
		return nil
	case "":
		return fmt.Errorf("not confirmed, so nothing was changed (in a script, pass %s)", flag)
	default:
		return fmt.Errorf("%q is not %q, so nothing was changed", answer, word)
	}
}
