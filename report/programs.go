package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/xclbin"
)

// programs shows how a person's source or binary fared on each device.
func (r *Report) programs(p *page) {
	for _, d := range r.Programmed() {
		status, what := r.programStatus(d.Program)
		if r.Xclbin != nil {
			p.gap()
		}
		p.item(status, cmp.Or(d.Number, "device"), d.Name()+": "+what)
		for _, kernel := range d.Program.Kernels {
			text := "kernel " + kernel.Name
			if r.Xclbin == nil {
				const limits = ": work-groups of up to %d, %d bytes of local memory"
				text += fmt.Sprintf(limits, kernel.WorkGroupSize, kernel.LocalMemory)
			}
			p.wrapped("            ", text)
		}
	}
}

func (r *Report) programStatus(result *facts.ProgramResult) (status checks.Status, what string) {
	switch {
	case result.Result == facts.Skipped:
		return checks.Untested, "skipped: " + result.Detail
	case result.Bad():
		return checks.Fails, result.Detail
	case result.Probe == facts.Answering:
		return checks.Works, "loaded, and a kernel gave the right answer"
	case r.Xclbin != nil:
		return checks.Works, "loaded; no kernel in it has an answer that cldoctor knows, so none was run"
	case len(result.Kernels) == 0:
		return checks.Works, "builds, and has no kernel"
	}
	return checks.Works, "builds"
}

func describeXclbin(p *page, file *xclbin.File) {
	row := func(name, value string) {
		if value != "" {
			p.wrapped(fmt.Sprintf("%-11s ", name), value)
		}
	}
	signed := ""
	if file.Signed {
		signed = ", signed"
	}
	row("file", fmt.Sprintf("%s (%s, %s%s)", file.Path, file.Format, humanize.IBytes(uint64(file.Size)), signed))
	row("shell", cmp.Or(file.Shell, "not named"))
	if file.ShellTimestamp != 0 {
		row("timestamp", fmt.Sprint(file.ShellTimestamp))
	}
	row("interfaces", strings.Join(file.InterfaceUUIDs, " "))
	row("target", string(file.Target))
	row("uuid", cmp.Or(file.UUID, "none"))
	row("tool", file.Tool)
	row("packed by", file.Version)
	if !file.Created.IsZero() {
		row("created", file.Created.Format(time.DateTime)+" UTC")
	}
	row("sections", strings.Join(checks.Map(file.Sections, func(s xclbin.Section) string {
		return s.Kind + "(" + strings.ReplaceAll(humanize.IBytes(s.Size), " ", "") + ")"
	}), " "))
	if len(file.Kernels) == 0 {
		row("kernels", "none")
	}
	for _, kernel := range file.Kernels {
		row("kernel", kernel.Name)
		for _, arg := range kernel.Arguments {
			row("", fmt.Sprintf("  %s: %s %s (%s)", arg.ID, arg.Type, arg.Name, arg.Space))
		}
	}
}
