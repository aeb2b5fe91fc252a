package checks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Command is what was asked of cldoctor.
type Command string

// The commands that diagnose.
const (
	CheckCommand   Command = "check"
	DevicesCommand Command = "devices"
	BuildCommand   Command = "build"
	XclbinCommand  Command = "xclbin"
	RunCommand     Command = "run"
	ExplainCommand Command = "explain"
)

// Request is a command with the flags that bear on its findings.
type Request struct {
	Command Command  `json:"command"`
	Device  Selector `json:"device,omitempty"`
	// All asks for every property, Quick for one kernel, and Load for a card to be programmed.
	All     bool     `json:"all,omitempty"`
	Quick   bool     `json:"quick,omitempty"`
	Load    bool     `json:"load,omitempty"`
	Require []string `json:"require,omitempty"`
	Only    []string `json:"only,omitempty"`
	Skip    []string `json:"skip,omitempty"`
	FailOn  Severity `json:"fail_on"`
}

// Result is a whole diagnosis.
type Result struct {
	Request  Request   `json:"request"`
	Verdict  Verdict   `json:"verdict"`
	Findings []Finding `json:"findings"`
	// Skipped says what was not checked, and why.
	Skipped []string `json:"skipped,omitempty"`
	*facts.Facts
}

// Verdict is the outcome in short.
type Verdict struct {
	// OK means that no finding is at or above the request's FailOn.
	OK      bool            `json:"ok"`
	Summary string          `json:"summary"`
	Drivers []DriverVerdict `json:"drivers"`
	Devices []DeviceVerdict `json:"devices"`
}

// DriverVerdict is how one driver stands. It is Untested if it has no device.
type DriverVerdict struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Status is how a device stands.
type Status string

// The statuses.
const (
	Works Status = "works"
	// WorksWithFaults runs kernels, and fails some probes or fails now and then.
	WorksWithFaults Status = "works-with-faults"
	// WorksAfterFix passed its kernels, but programs do not reach it as things are.
	WorksAfterFix Status = "works-after-fix"
	Fails         Status = "fails"
	Untested      Status = "untested"
)

// DeviceVerdict is how one device stands.
type DeviceVerdict struct {
	Number string        `json:"number,omitempty"`
	Name   string        `json:"name"`
	Type   cl.DeviceType `json:"type,omitempty"`
	// Driver is the driver's name and version.
	Driver string `json:"driver"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Selector chooses devices: by P:D, by type, or by part of a name. "" chooses all.
type Selector string

var numbered = regexp.MustCompile(`^\d+:\d+$`)

// Validate refuses what looks like a mistyped P:D.
func (s Selector) Validate() error {
	text := string(s)
	looksNumbered := strings.Contains(text, ":") && strings.Trim(text, "0123456789:- ") == ""
	if looksNumbered && !numbered.MatchString(text) {
		return fmt.Errorf("--device %q is not P:D, such as 0:0; a type or part of a name will do too", text)
	}
	return nil
}

// Selects reports whether the device is chosen.
func (s Selector) Selects(d facts.Device) bool {
	text := strings.ToLower(strings.TrimSpace(string(s)))
	switch {
	case numbered.MatchString(text):
		return slices.Equal(Release(text), Release(d.Number))
	case slices.Contains(cl.DeviceTypes, cl.DeviceType(text)):
		return d.Properties.Type() == cl.DeviceType(text)
	}
	return strings.Contains(strings.ToLower(d.Name()+"\n"+d.Platform.Properties.Name()), text)
}
