package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fatih/color"

	"cldoctor/checks"
	"cldoctor/probe/icd"
	"cldoctor/probe/worker"
)

var severityColors = map[checks.Severity]color.Attribute{checks.Error: color.FgRed, checks.Warning: color.FgYellow, checks.Info: color.FgCyan}

func (r *Report) text(style Style) string {
	p := &page{Style: style}
	r.overview(p)
	for _, f := range r.Findings {
		p.gap()
		r.finding(p, f)
	}
	p.gap()
	r.notes(p)
	p.say("%s", r.Verdict.Summary)
	return p.String()
}

func (r *Report) notes(p *page) {
	for _, skipped := range r.Skipped {
		p.wrapped("skipped: ", skipped)
	}
	if r.Omitted != "" {
		p.wrapped("left out: ", r.Omitted)
	}
	if r.FromFile && len(r.Findings) > 0 {
		p.say("The fixes above are the file's own: read them before you run them, or add --recheck to get cldoctor's.")
	}
	p.gap()
}

// overview is what stands above the findings.
func (r *Report) overview(p *page) {
	if r.Facts == nil {
		return
	}
	switch r.Request.Command {
	case checks.CheckCommand:
		r.checklist(p)
	case checks.DevicesCommand:
		if r.Request.All {
			r.properties(p)
		} else {
			r.deviceTable(p)
		}
	case checks.RunCommand:
		if r.Run != nil && r.Run.Library != "" {
			p.wrapped("cldoctor: ", r.Run.Program+" used "+r.Run.Library)
		}
	}
	if r.Xclbin != nil {
		p.gap()
		describeXclbin(p, r.Xclbin)
	}
	r.programs(p)
}

func (r *Report) machine() string {
	h := r.Host
	parts := []string{h.Board, h.OS, "Linux " + h.Kernel + " " + h.Machine}
	if h.Sysroot != "" {
		parts = []string{"The tree " + h.Sysroot, h.OS, h.Arch, "paths and commands are as on its own machine"}
	}
	if h.Container != "" {
		parts = append(parts, "in "+h.Container)
	}
	return strings.Join(checks.Filter(parts, func(part string) bool { return part != "" }), ", ")
}

func (p *page) item(status checks.Status, name, text string) {
	marks, tint := []string{"--", "-"}, color.Faint
	switch status {
	case checks.Works:
		marks, tint = []string{"ok", "✓"}, color.FgGreen
	case checks.Fails:
		marks, tint = []string{"!!", "✗"}, color.FgRed
	case checks.WorksAfterFix, checks.WorksWithFaults:
		marks, tint = []string{"! ", "!"}, color.FgYellow
	}
	if p.Unicode {
		marks = marks[1:]
	}
	p.wrapped(fmt.Sprintf("%s %-7s ", marks[0], name), text, tint)
}

func (r *Report) checklist(p *page) {
	p.say("%s", r.machine())
	p.gap()
	status, version := checks.Works, ""
	if r.Together != nil {
		version = r.Together.LoaderVersion
	}
	if r.Loader.Family == icd.Stub || r.Together != nil && r.Together.Loaded == "" {
		status = checks.Fails
	}
	if r.Loader.Path == "" {
		p.item(checks.Fails, "loader", "none")
	} else {
		p.item(status, "loader", r.Loader.Path+": "+strings.TrimSpace(r.Loader.Family.Description()+" "+version))
	}
	for _, d := range r.Verdict.Drivers {
		p.item(d.Status, "driver", d.Name+": "+d.Detail)
	}
	devices := r.Devices()
	for i, d := range r.Verdict.Devices {
		if i < len(devices) && !r.Request.Device.Selects(devices[i]) {
			continue
		}
		p.item(d.Status, cmp.Or(d.Number, "device"), d.Name+": "+d.Detail)
		if p.Verbose && i < len(devices) {
			probes(p, devices[i].Device)
		}
	}
}

func probes(p *page, d *worker.Device) {
	for _, o := range d.Probes {
		p.wrapped(fmt.Sprintf("    %-9s ", o.Result), strings.TrimSuffix(o.Probe+": "+o.Detail, ": "))
	}
	if w := d.WorkGroup; w != nil {
		p.wrapped("    measured  ", fmt.Sprintf("work-groups of up to %d run; the preferred multiple is %d", w.Runs, w.PreferredMultiple))
	}
}

func (r *Report) finding(p *page, f checks.Finding) {
	title := f.Title
	if f.Suspected {
		title = "possibly: " + title
	}
	label := Plain(fmt.Sprintf("%s[%s]:", f.Severity, f.ID))
	heading := &page{Style: Style{Width: p.Width}}
	heading.hanging("", 2, label+" "+title)
	p.WriteString(strings.Replace(heading.String(), label, p.paint(label, severityColors[f.Severity], color.Bold), 1))
	r.findingBody(p, f)
}

func (r *Report) findingBody(p *page, f checks.Finding) {
	const mostEvidence, blank = 10, "        "
	section := func(label string, lines ...string) {
		for _, line := range lines {
			p.wrapped(label, line, color.Faint)
			label = blank
		}
	}
	evidence := f.Evidence
	if extra := len(evidence) - mostEvidence; extra > 1 && !p.Verbose && r.Request.Command == checks.CheckCommand {
		evidence = append(evidence[:mostEvidence:mostEvidence], fmt.Sprintf("and %d more lines, which -v shows", extra))
	}
	section("  seen  ", evidence...)
	section("  then  ", checks.Map(f.Consequences, func(c checks.Consequence) string { return c.Title })...)
	if r.FromFile {
		f.Remedy.Text = "(from the file) " + f.Remedy.Text
	}
	section("  fix   ", f.Remedy.Text)
	for _, command := range f.Remedy.Commands {
		p.command(len(blank)+2, command)
	}
	switch f.Remedy.Proof {
	case checks.Proven:
		section(blank, "Proven: cldoctor tried this change in a process of its own, and it works.")
	case checks.Insufficient:
		section(blank, "cldoctor tried this change, and it is not enough on its own.")
	}
	if f.Severity != checks.Info {
		section("  more  ", "cldoctor explain "+f.ID)
	}
}
