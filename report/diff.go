package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fatih/color"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Difference is one thing that two reports disagree on. "" stands for absent.
type Difference struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	Old     string `json:"old"`
	New     string `json:"new"`
}

// Diff is all that differs between two reports.
type Diff struct {
	Differences []Difference `json:"differences"`
}

// summary is facts in short, by name.
type summary = map[string]string

// Compare leaves out order, and what changes from one run to the next.
func Compare(before, after *Report) Diff {
	diff := Diff{[]Difference{}}
	diff.add("findings", before.findingFacts(), after.findingFacts())
	diff.add("machine", before.setupFacts(), after.setupFacts())
	for _, pair := range pairDevices(before.devices(), after.devices()) {
		if !pair[0].Known() || !pair[1].Known() {
			diff.add("devices", presence(pair[0]), presence(pair[1]))
		} else {
			diff.add("device "+pair[1].Name(), deviceFacts(pair[0]), deviceFacts(pair[1]))
		}
	}
	return diff
}

func (d *Diff) add(section string, before, after summary) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			d.Differences = append(d.Differences, Difference{section, name, before[name], after[name]})
		}
	}
}

// devices leaves out those of trials: programs do not have them, and little was asked about them.
func (r *Report) devices() []facts.Device {
	if r.Facts == nil {
		return nil
	}
	return slices.SortedStableFunc(slices.Values(r.Listed()), func(a, b facts.Device) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Properties.PCIAddress(), b.Properties.PCIAddress()))
	})
}

// pairDevices matches by name, and what is left by type: an upgrade can rename
// a device, and two boards have different ones.
func pairDevices(before, after []facts.Device) (pairs [][2]facts.Device) {
	for _, same := range []func(a, b facts.Device) bool{
		func(a, b facts.Device) bool {
			return a.Name() == b.Name() && a.Platform.Properties.Name() == b.Platform.Properties.Name()
		},
		func(a, b facts.Device) bool { return a.Properties.Type() == b.Properties.Type() },
	} {
		before = slices.DeleteFunc(before, func(old facts.Device) bool {
			i := slices.IndexFunc(after, func(d facts.Device) bool { return same(old, d) })
			if i >= 0 {
				pairs = append(pairs, [2]facts.Device{old, after[i]})
				after = slices.Delete(after, i, i+1)
			}
			return i >= 0
		})
	}
	for _, d := range before {
		pairs = append(pairs, [2]facts.Device{d, {}})
	}
	for _, d := range after {
		pairs = append(pairs, [2]facts.Device{{}, d})
	}
	return pairs
}

func presence(d facts.Device) summary {
	if !d.Known() {
		return nil
	}
	return summary{d.Name(): "on " + d.Platform.Properties.Name()}
}

func (r *Report) findingFacts() summary {
	titles := map[string][]string{}
	for _, f := range r.Findings {
		titles[f.ID] = append(titles[f.ID], string(f.Severity)+": "+f.Title)
	}
	all := summary{}
	for id, list := range titles {
		all[id] = strings.Join(slices.Sorted(slices.Values(list)), "; ")
	}
	return all
}

func (r *Report) setupFacts() summary {
	all := summary{"cldoctor": r.Tool}
	if r.Facts == nil {
		return all
	}
	h := r.Host
	maps.Copy(all, summary{
		"board": h.Board, "system": h.OS, "kernel": h.Kernel, "architecture": h.Arch, "container": h.Container, "as root": fmt.Sprint(h.Root),
		"loader": r.Loader.Real, "loader family": string(r.Loader.Family), "loader reads": r.Loader.Reads,
	})
	if r.Together != nil {
		all["loader version"] = r.Together.LoaderVersion
	}
	for name, value := range h.Env {
		all["variable "+name] = cmp.Or(value, `""`)
	}
	for _, hardware := range r.Hardware {
		all["hardware "+hardware.Address] = hardware.String()
	}
	for _, other := range r.OtherLoaders {
		all["other loader "+other.Path] = string(other.Family)
	}
	for _, entry := range r.Loader.Entries {
		all["registration "+entry.Source] = strings.TrimSpace(all["registration "+entry.Source] + " " + cmp.Or(entry.Real, fmt.Sprintf("%q", entry.Name)))
	}
	for _, platform := range r.Platforms {
		name := "platform " + platform.Properties.Name()
		all[name] = strings.Join(slices.Sorted(slices.Values([]string{all[name], platform.Properties.Text("CL_PLATFORM_VERSION")})), " ")
		all[name] = strings.TrimSpace(all[name])
	}
	for path, file := range r.Lookups.Files {
		if host.Matches(filepath.Base(path), "version", "gpuinfo", "VBNV") {
			all["file "+path] = file.Line()
		}
	}
	if r.Xclbin != nil {
		maps.Copy(all, summary{"xclbin shell": r.Xclbin.Shell, "xclbin uuid": r.Xclbin.UUID, "xclbin tool": r.Xclbin.Tool, "xclbin target": string(r.Xclbin.Target)})
	}
	if r.Run != nil {
		maps.Copy(all, summary{"program": r.Run.Program, "program's exit status": fmt.Sprint(r.Run.ExitStatus), "program's library": r.Run.Library})
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// fleeting are the properties that change between two runs, or tell only one card from another.
var fleeting = []string{"*FREE_MEMORY*", "*TEMPERATURE*", "*TIMER_OFFSET*", "*_P2P_DEVICES_AMD", "*UUID*", "*LUID*", "*EXTENSIONS*"}

func deviceFacts(d facts.Device) summary {
	all := summary{"reachable": fmt.Sprint(d.Reachable()), "platform": d.Platform.Properties.Name()}
	for _, property := range cl.DeviceProperties() {
		name := property.Name
		// A processor's clock is its speed of the moment.
		if host.Matches(name, fleeting...) || name == "CL_DEVICE_MAX_CLOCK_FREQUENCY" && d.Properties.OnHost() {
			continue
		}
		if value, answered := d.Properties[name]; answered {
			all[name] = property.Describe(value)
		} else if status, refused := d.Refused[name]; refused {
			all[name] = "refused: " + status.String()
		}
	}
	for extension := range strings.FieldsSeq(d.Properties.Text("CL_DEVICE_EXTENSIONS")) {
		all["extension "+extension] = "yes"
	}
	for _, outcome := range d.Probes {
		all["probe "+outcome.Probe] = string(outcome.Result)
	}
	if d.WorkGroup != nil {
		all["largest work-group that ran"] = fmt.Sprint(d.WorkGroup.Runs)
	}
	if d.Program != nil {
		all["your program"] = string(d.Program.Result)
	}
	return all
}

// Write writes the differences as text, JSON or Markdown.
func (d Diff) Write(w io.Writer, format Format, style Style) error {
	text := ""
	switch format {
	case JSON:
		return WriteJSON(w, d)
	case JUnit:
		return errors.New("a diff has no JUnit form: use text, json or markdown")
	case Markdown:
		text = fenced("diff", markdownLimit, d.show)
	default:
		p := &page{Style: style}
		d.show(p)
		text = p.String()
	}
	_, err := io.WriteString(w, text)
	return err
}

func (d Diff) show(p *page) {
	section := ""
	for _, difference := range d.Differences {
		if difference.Section != section {
			p.gap()
			section = difference.Section
			p.say("%s", section)
		}
		if difference.Old != "" {
			p.wrapped("- ", difference.Name+": "+difference.Old, color.FgRed)
		}
		if difference.New != "" {
			p.wrapped("+ ", difference.Name+": "+difference.New, color.FgGreen)
		}
	}
	if p.gap(); len(d.Differences) == 0 {
		p.say("The reports do not differ.")
	} else {
		p.say("The reports differ in %s.", checks.Count(len(d.Differences), "point"))
	}
}
