package apps

import (
	"encoding/xml"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
)

// BOINC is the client for volunteer computing. Each project's programs have their own needs and caches.
var BOINC = &App{
	Name:     "BOINC",
	Units:    []string{"boinc-client.service"},
	Flatpaks: []string{"edu.berkeley.BOINC"},
	Files:    []string{"boinc", "boinc_client"},
	Switches: boincSwitches,
}

// boincFolders are the data folders of the distributions' services. One can be a link to the other.
var boincFolders = []string{"/var/lib/boinc-client", "/var/lib/boinc"}

func boincSwitches(m *checks.Machine) (all []Switch) {
	if m.Run != nil { // started by hand, it has a data folder of its own
		return nil
	}
	paths := checks.Map(boincFolders, func(folder string) string { return filepath.Join(folder, "cc_config.xml") })
	path, found := checks.First(paths, m.Exists)
	if !found {
		return nil
	}
	for _, option := range m.Settings(path, "the options that are on", boincOptions) {
		f := boincOff.Finding().Seenf("%s sets <%s>", path, option)
		all = append(all, Switch{Finding: f, Saved: true})
	}
	return all
}

// boincOptions lists which of the two options are on. As for BOINC, <name/> is true, and the last number counts.
func boincOptions(text string) (on []string) {
	var config struct {
		NoGPUs   []string `xml:"options>no_gpus"`
		NoOpenCL []string `xml:"options>no_opencl"`
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict = false
	if decoder.Decode(&config) != nil {
		return nil
	}
	isOn := func(values []string) bool {
		for _, value := range slices.Backward(values) {
			value = strings.TrimSpace(value)
			if number, err := strconv.ParseInt(value, 0, 64); err == nil || value == "" {
				return number != 0 || value == ""
			}
		}
		return false
	}
	if isOn(config.NoGPUs) {
		on = append(on, "no_gpus")
	}
	if isOn(config.NoOpenCL) {
		on = append(on, "no_opencl")
	}
	return on
}

var boincOff = Rules.Add(checks.Rule{
	ID: "boinc.switched-off", Severity: checks.Warning,
	Summary: "BOINC's settings switch GPUs or OpenCL off",
	Why:     "With <no_gpus> or <no_opencl> in cc_config.xml, the client does not look for OpenCL devices.",
	Advice:  "If that is not meant, set the option to 0 in cc_config.xml, and restart the client.",
	Messages: []checks.Message{
		checks.Sure("Config: don't use coprocessors"), checks.Sure("Config: don't use OpenCL"),
	},
})
