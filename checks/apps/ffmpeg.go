package apps

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// FFmpeg has filters that run on OpenCL. It keeps no compiled kernels.
var FFmpeg = &App{
	Name:     "ffmpeg",
	Snaps:    []string{"ffmpeg"},
	Files:    []string{"ffmpeg"},
	Options:  []string{"-init_hw_device opencl*"},
	Switches: ffmpegSwitches,
	Insists:  true,
	Needs: []Need{
		needsYes(ffmpegImages, "CL_DEVICE_IMAGE_SUPPORT", "images").late(func(run *facts.Run) bool {
			return run.ExitStatus != 0 && run.Launches == 0
		}),
	},
}

// Jellyfin is the media server, which maps tones with its own ffmpeg.
var Jellyfin = &App{
	Name:     "Jellyfin",
	Units:    []string{"jellyfin.service"},
	Flatpaks: []string{"org.jellyfin.JellyfinServer"},
}

// ffmpegDevice is opencl[=NAME][:[PLATFORM][.DEVICE]], with no filter and no device to derive it from.
var ffmpegDevice = regexp.MustCompile(`^opencl(?:=[^:@,]*)?(?::(\d*)(?:\.(\d+))?)?$`)

func ffmpegSwitches(m *checks.Machine) (all []Switch) {
	for _, value := range options(m, "-init_hw_device ") {
		match := ffmpegDevice.FindStringSubmatch(value)
		if match == nil {
			continue
		}
		fits := func(digits string, index int) bool {
			given, err := strconv.Atoi(digits)
			return err != nil || given == index
		}
		picked := checks.Filter(reachable(m), func(d facts.Device) bool {
			return fits(match[1], platformIndex(d)) && fits(match[2], d.Index)
		})
		setting := "ffmpeg's -init_hw_device " + value
		s := choice(m, ffmpegChoice, setting, picked)
		if len(picked) > 1 {
			s.Finding = s.Titled("%s fits %d devices, and must fit only one", setting, len(picked))
			s.Bars = facts.Device.Known
		}
		if d, found := best(m); found {
			name, _, _ := strings.Cut(value, ":")
			s.Finding = s.Fix(fmt.Sprintf("To use %s, write -init_hw_device %s:%d.%d", d.Name(), name, platformIndex(d), d.Index))
		}
		all = append(all, s)
	}
	return all
}

var ffmpegChoice = Rules.Add(checks.Rule{
	ID: "ffmpeg.device-choice", Severity: checks.Error,
	Summary: "ffmpeg's -init_hw_device does not single out the device",
	Why:     "ffmpeg never chooses among several OpenCL devices. The numbers can change when a driver is installed.",
	Advice:  "Write -init_hw_device opencl=NAME:P.D, with the numbers from:",
	Actions: []checks.Action{checks.Manual("cldoctor devices")},
	Messages: []checks.Message{
		checks.Sure("More than one matching device found.").Where("AVHWDeviceContext|OpenCL"),
		checks.Sure("Invalid OpenCL platform/device index specification"),
	},
})

var ffmpegImages = Rules.Add(checks.Rule{
	ID: "ffmpeg.no-images", Severity: checks.Warning,
	Summary:  "the device has no images, which ffmpeg needs",
	Why:      "ffmpeg keeps each plane of a frame in an image, so none of its OpenCL filters runs there.",
	Advice:   "Use a driver that has images, or the filters without _opencl in their names.",
	Messages: []checks.Message{checks.Sure("No image support in OpenCL driver")},
})

var _ = Rules.Add(checks.Rule{
	ID: "ffmpeg.no-sharing", Severity: checks.Error,
	Summary: "the OpenCL driver cannot share frames with the video decoder",
	Why: "opencl@va, as Jellyfin writes it for tone mapping, needs an extension for sharing with VA-API. " +
		"Only the driver of the GPU that decodes can have it, and some builds leave it out.",
	Advice:  "See that this GPU's own OpenCL driver works where ffmpeg runs:",
	Actions: []checks.Action{checks.Manual("cldoctor check")},
	Messages: []checks.Message{
		checks.Sure("Failed to get address of clGetDeviceIDsFromVA_APIMediaAdapterINTEL"),
		checks.Sure("Failed to get list of VAAPI-supporting devices"),
		checks.Hint("No matching devices found.").After("@va"),
	},
})
