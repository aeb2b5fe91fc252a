package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// summary is some of a report's facts in short, by name, as they are compared and listed.
type summary = map[string]string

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
		"board":         h.Board,
		"system":        h.OS,
		"kernel":        h.Kernel,
		"architecture":  h.Arch,
		"container":     h.Container,
		"position":      r.Whom(),
		"as root":       fmt.Sprint(h.Root),
		"loader":        r.Loader.Real,
		"loader family": string(r.Loader.Family),
		"loader reads":  r.Loader.Reads,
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
		name := "registration " + entry.Source // a variable can be the source of several
		all[name] = strings.TrimSpace(all[name] + " " + cmp.Or(entry.Real, fmt.Sprintf("%q", entry.Name)))
	}
	versions := map[string][]string{}
	for _, platform := range r.Platforms {
		name := "platform " + platform.Properties.Name()
		versions[name] = append(versions[name], platform.Properties.Text("CL_PLATFORM_VERSION"))
	}
	for name, list := range versions {
		slices.Sort(list)
		all[name] = strings.TrimSpace(strings.Join(list, " "))
	}
	for path, file := range r.Lookups.Files {
		if host.Matches(filepath.Base(path), "version", "gpuinfo", "VBNV") {
			all["file "+path] = file.Line()
		}
	}
	if r.Xclbin != nil {
		all["xclbin shell"] = r.Xclbin.Shell
		all["xclbin uuid"] = r.Xclbin.UUID
		all["xclbin tool"] = r.Xclbin.Tool
		all["xclbin target"] = string(r.Xclbin.Target)
	}
	if r.Run != nil {
		all["program"] = r.Run.Program
		all["program's exit status"] = fmt.Sprint(r.Run.ExitStatus)
		all["program's library"] = r.Run.Library
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// fleeting are the properties that change between two runs, or tell only one card from another.
var fleeting = []string{
	"*FREE_MEMORY*", "*TEMPERATURE*", "*TIMER_OFFSET*", "*_P2P_DEVICES_AMD", "*UUID*", "*LUID*",
	"*EXTENSIONS*", // these are compared one by one
}

func deviceFacts(d facts.Device) summary {
	all := summary{"reachable": fmt.Sprint(d.Reachable()), "platform": d.Platform.Properties.Name()}
	for _, property := range cl.DeviceProperties() {
		name := property.Name
		// A processor's clock is its speed of the moment.
		if host.Matches(name, fleeting...) || (name == "CL_DEVICE_MAX_CLOCK_FREQUENCY" && d.Properties.OnHost()) {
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
