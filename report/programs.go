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
		status, what := checks.Works, "builds"
		switch result := d.Program; {
		case result.Result == facts.Skipped:
			status, what = checks.Untested, "skipped: "+result.Detail
		case result.Bad():
			status, what = checks.Fails, result.Detail
		case result.Probe == facts.Answering:
			what = "loaded, and a kernel gave the right answer"
		case r.Xclbin != nil:
			what = "loaded; no kernel in it has an answer that cldoctor knows, so none was run"
		case len(result.Kernels) == 0:
			what = "builds, and has no kernel"
		}
		if r.Xclbin != nil {
			p.gap()
		}
		p.item(status, cmp.Or(d.Number, "device"), d.Name()+": "+what)
		for _, kernel := range d.Program.Kernels {
			text := "kernel " + kernel.Name
			if r.Xclbin == nil {
				text += fmt.Sprintf(": work-groups of up to %d, %d bytes of local memory", kernel.WorkGroupSize, kernel.LocalMemory)
			}
			p.wrapped("            ", text)
		}
	}
}

func describeXclbin(p *page, file *xclbin.File) {
	row := func(name, value string) {
		if value != "" {
			p.wrapped(fmt.Sprintf("%-11s ", name), value)
		}
	}
	signed := map[bool]string{true: ", signed"}[file.Signed]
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
