package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fatih/color"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/icd"
)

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

// notes says what the report does not cover.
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

// machine is the line that says which machine was looked at.
func (r *Report) machine() string {
	h := r.Host
	parts := []string{h.Board, h.OS, "Linux " + h.Kernel + " " + h.Machine}
	if h.Sysroot != "" {
		const note = "paths are as on its own machine, and commands act on the tree from here"
		parts = []string{"The tree " + h.Sysroot, h.OS, h.Arch, note}
	}
	if r.Position != nil {
		parts = append(parts, "for "+r.Whom())
	}
	if h.Container != "" {
		parts = append(parts, "in "+h.Container)
	}
	return strings.Join(checks.Filter(parts, func(part string) bool { return part != "" }), ", ")
}

// item is one line of the checklist, after a mark for its status.
func (p *page) item(status checks.Status, name, text string) {
	mark, unicodeMark, tint := "--", "-", color.Faint
	switch status {
	case checks.Works:
		mark, unicodeMark, tint = "ok", "✓", color.FgGreen
	case checks.Fails:
		mark, unicodeMark, tint = "!!", "✗", color.FgRed
	case checks.WorksAfterFix, checks.WorksWithFaults:
		mark, unicodeMark, tint = "! ", "!", color.FgYellow
	}
	if p.Unicode {
		mark = unicodeMark
	}
	p.wrapped(fmt.Sprintf("%s %-7s ", mark, name), text, tint)
}

func (r *Report) checklist(p *page) {
	p.say("%s", r.machine())
	p.gap()
	r.loaderItem(p)
	for _, d := range r.Verdict.Drivers {
		p.item(d.Status, "driver", d.Name+": "+d.Detail)
	}
	devices := r.Devices()
	for i, d := range r.Verdict.Devices {
		recorded := i < len(devices) // a file that somebody has edited can lack it
		if recorded && !r.Request.Device.Selects(devices[i]) {
			continue
		}
		p.item(d.Status, cmp.Or(d.Number, "device"), d.Name+": "+d.Detail)
		if recorded && p.Verbose {
			p.probes(devices[i])
		}
	}
}

func (r *Report) loaderItem(p *page) {
	if r.Loader.Path == "" {
		p.item(checks.Fails, "loader", "none")
		return
	}
	status, version := checks.Works, ""
	if r.Together != nil {
		version = r.Together.LoaderVersion
	}
	if r.Loader.Family == icd.Stub || (r.Together != nil && r.Together.Loaded == "") {
		status = checks.Fails
	}
	p.item(status, "loader", r.Loader.Path+": "+strings.TrimSpace(r.Loader.Family.Description()+" "+version))
}

func (p *page) probes(d facts.Device) {
	for _, o := range d.Probes {
		p.wrapped(fmt.Sprintf("    %-9s ", o.Result), strings.TrimSuffix(o.Probe+": "+o.Detail, ": "))
	}
	if w := d.WorkGroup; w != nil {
		const format = "work-groups of up to %d run; the preferred multiple is %d"
		p.wrapped("    measured  ", fmt.Sprintf(format, w.Runs, w.PreferredMultiple))
	}
}
