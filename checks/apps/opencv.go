package apps

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// OpenCV is the library for computer vision.
var OpenCV = &App{
	Name:        "OpenCV",
	Files:       []string{"libopencv_core.so*", "libopencv_world.so*", "libopencv_java*.so", "cv2.*so"},
	KernelCache: []string{"$XDG_CACHE_HOME/opencv/*/opencl_cache/*/*.bin", "$OPENCV_OPENCL_CACHE_DIR/*/*.bin"},
	Variables:   []string{opencvRuntime, opencvDevice, "OPENCV_OPENCL_CACHE_DIR"},
	Switches:    opencvSwitches,
}

const opencvRuntime, opencvDevice = "OPENCV_OPENCL_RUNTIME", "OPENCV_OPENCL_DEVICE"

func opencvSwitches(m *checks.Machine) (all []Switch) {
	if m.Run == nil {
		return nil
	}
	for _, name := range []string{opencvRuntime, opencvDevice} {
		if m.Getenv(name) == "disabled" {
			all = append(all, Switch{Finding: opencvOff.Finding().Seenf("%s=disabled", name).FixBy(checks.Unset{name})})
		}
	}
	if all != nil {
		return all
	}
	if library := m.Getenv(opencvRuntime); library != "" && m.Run.Library == "" && m.Resolve(library) == "" {
		f := opencvOff.Found("%s names a library that is not there", opencvRuntime).Seenf("%s=%s", opencvRuntime, library)
		return []Switch{{Finding: f.FixBy(checks.Unset{opencvRuntime})}}
	}
	value := m.Getenv(opencvDevice)
	if value == "" {
		if !slices.Contains(m.Run.Story.Sought, cl.GPU) {
			return nil
		}
		bars := func(d facts.Device) bool { return d.Properties.Type() == cl.CPU }
		return []Switch{{Finding: withDevices(m, opencvNoGPU.Finding()), Bars: bars}}
	}
	return []Switch{choice(m, opencvChoice, opencvDevice+"="+value, opencvPicks(reachable(m), value))}
}

// opencvPicks reads PLATFORM:TYPE|TYPE:NAME, and gives the one device that OpenCV takes, or none.
func opencvPicks(devices []facts.Device, value string) []facts.Device {
	parts := strings.Split(value, ":")
	if len(parts) > 3 {
		return nil
	}
	parts = append(parts, "", "")
	platform, types, name := parts[0], strings.ToLower(parts[1]), parts[2]
	if platform != "" {
		first, _ := checks.First(devices, func(d facts.Device) bool {
			return strings.Contains(d.Platform.Properties.Name(), platform)
		})
		devices = checks.Filter(devices, func(d facts.Device) bool { return d.Platform == first.Platform })
	}
	byIndex := len(name) == 1 && name >= "0" && name <= "9"
	switch {
	case types == "" && byIndex:
		types = "all"
	case types == "":
		types = "gpu|cpu"
	}
	for kind := range strings.SplitSeq(types, "|") {
		if !slices.Contains([]string{"gpu", "dgpu", "igpu", "cpu", "accelerator", "all"}, kind) {
			return nil
		}
		ofKind := checks.Filter(devices, func(d facts.Device) bool {
			return kind == "all" || (d.Properties.Type() != "" && strings.HasSuffix(kind, string(d.Properties.Type())))
		})
		for i, d := range ofKind {
			named := (byIndex && i == int(name[0]-'0')) || (!byIndex && strings.Contains(d.Properties.Name(), name))
			integrated := d.Properties.Bool("CL_DEVICE_HOST_UNIFIED_MEMORY")
			if named && (kind != "igpu" || integrated) && (kind != "dgpu" || !integrated) {
				return []facts.Device{d}
			}
		}
	}
	return nil
}

var opencvOff = Rules.Add(checks.Rule{
	ID: "opencv.switched-off", Severity: checks.Warning,
	Summary: "a variable switches OpenCL off in OpenCV",
	Why:     "OpenCV then does all its work on the processor, and says nothing.",
	Advice:  "If that is not meant, remove the variable.",
})

var opencvNoGPU = Rules.Add(checks.Rule{
	ID: "opencv.no-gpu", Severity: checks.Info,
	Summary:   "OpenCV looks only for a GPU, and there is none",
	Why:       "It then uses its own code for the processor, which is usually no slower than OpenCL there.",
	Advice:    "To run its kernels on the processor all the same:",
	Actions:   []checks.Action{checks.Set{opencvDevice: ":CPU:"}},
	Certainty: checks.Inferred,
})

var opencvChoice = Rules.Add(checks.Rule{
	ID: "opencv.device-choice", Severity: checks.Warning,
	Summary: "OPENCV_OPENCL_DEVICE leaves out the device",
	Why: "It is PLATFORM:TYPE:NAME, and the two names are parts of the real ones, in the same case. " +
		"If nothing fits, OpenCV works without OpenCL.",
	Advice:  "Correct the variable, or let OpenCV take the first GPU:",
	Actions: []checks.Action{checks.Unset{opencvDevice}},
	Messages: []checks.Message{
		checks.Hint("Requested OpenCL device not found, check configuration"),
		checks.Sure("Invalid configuration string for OpenCL device"),
		checks.Sure("Unsupported device type for OpenCL device"),
	},
})

var _ = Rules.Add(checks.Rule{
	ID: "opencv.trial-build", Severity: checks.Info,
	Summary: "OpenCV tried a compiler option that this driver lacks",
	Why:     "Its dnn module builds an empty program to see whether an option is known, and prints the refusal.",
	Advice:  "Ignore the message: OpenCV goes on without the option.",
	Messages: []checks.Message{
		checks.Sure("OpenCL program build log: dnn/dummy"),
		checks.Sure(`argument "-cl-no-subgroup-ifp"`).After("dnn/dummy"),
	},
	Codes: []cl.Status{cl.BuildProgramFailure},
})
