package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"cldoctor/checks"
)

var severityColors = map[checks.Severity]color.Attribute{
	checks.Error:   color.FgRed,
	checks.Warning: color.FgYellow,
	checks.Info:    color.FgCyan,
}

// noLabel is as wide as the label of a finding's section.
const noLabel = "        "

// titleOf marks a cause that is only a guess.
func titleOf(s checks.Statement) string {
	if s.Suspected {
		return "possibly: " + s.Title
	}
	return s.Title
}

func (r *Report) finding(p *page, f checks.Finding) {
	// The heading is wrapped before it is coloured, since colour codes would count as width.
	label := Plain(fmt.Sprintf("%s[%s]:", f.Severity, f.ID))
	heading := &page{Style: Style{Width: p.Width}}
	heading.hanging("", 2, label+" "+titleOf(f.Statement))
	p.WriteString(strings.Replace(heading.String(), label, p.paint(label, severityColors[f.Severity], color.Bold), 1))
	r.findingBody(p, f)
}

func (r *Report) findingBody(p *page, f checks.Finding) {
	evidence := f.Evidence
	if !p.Verbose && r.Request.Command == checks.CheckCommand {
		evidence = shortened(evidence)
	}
	p.section("  seen  ", evidence...)

	var consequences []string
	for _, c := range f.Consequences {
		consequences = append(consequences, titleOf(checks.Statement(c)))
		if p.Verbose {
			consequences = append(consequences, checks.Map(c.Evidence, checks.Indent)...)
		}
	}
	p.section("  then  ", consequences...)

	r.remedy(p, f.Remedy)
	if f.Severity != checks.Info {
		p.section("  more  ", "cldoctor explain "+f.ID)
	}
}

// section writes lines, of which the first has a label.
func (p *page) section(label string, lines ...string) {
	for _, line := range lines {
		p.wrapped(label, line, color.Faint)
		label = noLabel
	}
}

func shortened(evidence []string) []string {
	const most = 10
	extra := len(evidence) - most
	if extra <= 1 { // the note would take that line's place
		return evidence
	}
	return append(slices.Clone(evidence[:most]), fmt.Sprintf("and %d more lines, which -v shows", extra))
}

func (r *Report) remedy(p *page, remedy checks.Remedy) {
	if r.FromFile {
		remedy.Text = "(from the file) " + remedy.Text
	}
	p.section("  fix   ", remedy.Text)
	for _, command := range remedy.Commands {
		p.command(len(noLabel)+2, command)
	}
	if remedy.Masked {
		p.section(noLabel, "Masked: private parts were taken out. Put them back before you run it.")
	}
	switch remedy.Proof {
	case checks.ProofProven:
		p.section(noLabel, "Proven: "+proven(remedy.Reached))
	case checks.ProofInsufficient:
		p.section(noLabel, "cldoctor tried this change, and it is not enough on its own.")
	}
}

// proven says what the trial of a remedy showed.
func proven(reached checks.Reach) string {
	const control = "the fault repeats without this change. With it, "
	switch reached {
	case checks.RunsKernels:
		return control + "kernels run."
	case checks.ListsDevice:
		return control + "the device is listed; no kernel ran in that trial."
	case checks.Loads:
		return control + "the driver loads; no device of it was seen."
	}
	// The trials of schema 1 had no control, and did not record how far they got.
	return "cldoctor tried this change, and the fault was gone."
}
