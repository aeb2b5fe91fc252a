package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// table writes rows without borders. The column at index wide wraps to fit the page.
func (p *page) table(wide int, header []string, rows [][]string) {
	const padding = 2
	room := p.width() - len(header)*padding
	for column := range header {
		widest := len(header[column])
		for _, row := range rows {
			row[column] = Plain(row[column])
			widest = max(widest, len(row[column]))
		}
		if column != wide {
			room -= widest
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, padding, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for line := range strings.SplitSeq(wordwrap.WrapString(row[wide], uint(max(room, narrowestText))), "\n") {
			row[wide] = line
			_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // into memory
			clear(row)
		}
	}
	_ = table.Flush()
	for line := range strings.Lines(text.String()) {
		p.raw(strings.TrimRight(line, " \n"))
	}
}

func (r *Report) selected() []facts.Device {
	return checks.Filter(r.Listed(), r.Request.Device.Selects)
}

func (r *Report) deviceTable(p *page) {
	var rows [][]string
	for _, d := range r.selected() {
		memory := "?"
		if size := d.Properties.Number("CL_DEVICE_GLOBAL_MEM_SIZE"); size > 0 {
			memory = humanize.IBytes(size)
		}
		rows = append(rows, []string{
			cmp.Or(d.Number, "-"),
			d.Name() + " (" + d.Platform.Properties.Name() + ")",
			string(d.Properties.Type()),
			d.Properties.Version().String(),
			cmp.Or(string(d.Properties["CL_DEVICE_MAX_COMPUTE_UNITS"]), "?"),
			memory,
			cmp.Or(string(d.Properties["CL_DEVICE_MAX_WORK_GROUP_SIZE"]), "?"),
		})
	}
	for _, platform := range r.Platforms {
		if len(platform.Devices) == 0 && r.Request.Device == "" {
			name := "no device (" + platform.Properties.Name() + ")"
			rows = append(rows, []string{cmp.Or(platform.Number, "-"), name, "", "", "", "", ""})
		}
	}
	if rows != nil {
		p.table(1, []string{"P:D", "Device (platform)", "Type", "OpenCL", "Units", "Memory", "Group"}, rows)
	}
}

func (r *Report) properties(p *page) {
	selected := r.selected()
	for _, platform := range r.Platforms {
		devices := checks.Filter(selected, func(d facts.Device) bool { return d.Platform == platform })
		if len(devices) == 0 && r.Request.Device != "" {
			continue
		}
		p.gap()
		p.wrapped(fmt.Sprintf("Platform %s: ", cmp.Or(platform.Number, "-")), platform.Properties.Name(), color.Bold)
		p.answers(platform.Answers, cl.PlatformProperties)
		if platform.Status != cl.Success {
			p.wrapped("  ", "clGetDeviceIDs returns "+platform.Status.String())
		}
		for _, d := range devices {
			p.gap()
			p.wrapped(fmt.Sprintf("Device %s: ", cmp.Or(d.Number, "-")), d.Name(), color.Bold)
			p.answers(d.Answers, cl.DeviceProperties())
			reason := facts.Forbidden(r.Vetoes, platform.Properties, d.Properties, facts.TouchHardware)
			if reason != "" {
				p.wrapped("  ", "nothing more was asked: "+reason)
			}
		}
	}
}

// answers lists the properties that were asked for, in the table's order.
func (p *page) answers(answers facts.Answers, table []cl.Property) {
	const nameWidth = 41
	for _, property := range table {
		value, answered := answers.Properties[property.Name]
		text := property.Describe(value)
		if status, refused := answers.Refused[property.Name]; refused {
			text = "refused: " + status.String()
		} else if !answered {
			continue
		}
		label := fmt.Sprintf("  %-*s ", nameWidth, property.Name)
		if len(label)+len(text) <= p.width() {
			p.wrapped(label, text)
		} else {
			p.raw(label)
			p.wrapped("      ", text)
		}
	}
}
