package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"
)

// Style is how text looks.
type Style struct {
	Color, Unicode bool
	// Verbose shows all evidence and every probe.
	Verbose bool
	// Width is the terminal's; 0 means 80.
	Width int
}

func escapeWhere(text string, unsafe func(rune) bool) string {
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// plainer expands tabs, and defuses "##[", which starts a command to CI runners.
var plainer = strings.NewReplacer("\t", "    ", "##[", `#\#[`)

// Plain makes text from drivers, logs and file names one line that a terminal only shows.
func Plain(text string) string {
	text = plainer.Replace(strings.ToValidUTF8(text, "?"))
	return escapeWhere(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// page collects text. All that goes onto it passes through Plain.
type page struct {
	Style
	strings.Builder
}

// Widths, in columns. Text is never wrapped to less than narrowestText.
const (
	usualPage     = 80
	narrowestPage = 40
	widestPage    = 120
	narrowestText = 20
)

func (p *page) width() int { return min(max(cmp.Or(p.Width, usualPage), narrowestPage), widestPage) }

func (p *page) paint(text string, attributes ...color.Attribute) string {
	if !p.Color || len(attributes) == 0 {
		return text
	}
	painter := color.New(attributes...)
	painter.EnableColor()
	return painter.Sprint(text)
}

// raw writes a line that is plain already.
func (p *page) raw(line string) {
	if strings.HasPrefix(strings.TrimSpace(line), "::") { // a command to GitHub's runner
		line = strings.Replace(line, "::", `\::`, 1)
	}
	p.WriteString(strings.TrimRight(line, " ") + "\n")
}

// gap ends a paragraph.
func (p *page) gap() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteByte('\n')
	}
}

// wrapped writes text after a label, and its further lines below its start.
func (p *page) wrapped(label, text string, attributes ...color.Attribute) {
	label = Plain(label)
	p.hanging(label, utf8.RuneCountInString(label), text, attributes...)
}

// hanging is wrapped with an indent of its own. Blanks at the text's start indent all its lines.
func (p *page) hanging(label string, indent int, text string, attributes ...color.Attribute) {
	const widestMargin = 8
	text = Plain(text)
	body := strings.TrimLeft(text, " ")
	margin := text[:min(len(text)-len(body), widestMargin)]
	room := max(p.width()-indent-len(margin), narrowestText)
	lead := p.paint(label, attributes...)
	for line := range strings.SplitSeq(wordwrap.WrapString(body, uint(room)), "\n") {
		p.raw(lead + margin + line)
		lead = strings.Repeat(" ", indent)
	}
}

func (p *page) say(format string, args ...any) { p.wrapped("", fmt.Sprintf(format, args...)) }

// command is never wrapped, so that it can be pasted.
func (p *page) command(indent int, command string) {
	p.raw(strings.Repeat(" ", indent) + p.paint(Plain(command), color.Bold))
}
