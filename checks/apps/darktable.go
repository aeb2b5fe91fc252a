package apps

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Darktable is the photo editor. darktablerc.go reads its settings.
var Darktable = &App{
	Name:        "darktable",
	Flatpaks:    []string{"org.darktable.Darktable"},
	Snaps:       []string{"darktable"},
	Files:       []string{"libdarktable.so", "darktable", "darktable-cli", "darktable-cltest"},
	KernelCache: []string{"$XDG_CACHE_HOME/darktable/cached_*kernels_for_*/*.bin*"},
	Variables:   []string{"XDG_CONFIG_HOME"},
	Options:     []string{"--disable-opencl", "--configdir *", "--conf opencl=*", "--conf cldevice_*", "--conf clplatform_*"},
	Switches:    darktableSwitches,
	Remembers:   true,
	Needs: []Need{
		{
			Rule: darktableUnsuitable, What: "a platform with the full profile", Property: "CL_PLATFORM_PROFILE",
			Lacking: func(d facts.Device) bool { return d.Platform.Properties.Embedded() },
		}, {
			Rule: darktableUnsuitable, What: "a device other than the processor", Property: "CL_DEVICE_TYPE",
			Lacking: func(d facts.Device) bool { return d.Properties.Type() == cl.CPU },
			Advice:  "Nothing is lost: darktable has its own code for the processor. OpenCL gains only with a GPU.",
		},
		needsYes(darktableUnsuitable, "CL_DEVICE_AVAILABLE", "a device that is available"),
		needsYes(darktableUnsuitable, "CL_DEVICE_IMAGE_SUPPORT", "images"),
		needsYes(darktableUnsuitable, "CL_DEVICE_ENDIAN_LITTLE", "a little-endian device"),
		needsBytes(darktableUnsuitable, "CL_DEVICE_GLOBAL_MEM_SIZE", 512<<20, "memory"),
		{
			Rule: darktableUnsuitable, What: "a driver that is not on its blacklist", Property: "CL_DEVICE_VERSION",
			Lacking: func(d facts.Device) bool {
				version := strings.ToLower(d.Properties.Text("CL_DEVICE_VERSION"))
				return strings.Contains(version, "beignet") || strings.Contains(version, "pocl")
			},
		},
	},
}

var darktableUnsuitable = Rules.Add(checks.Rule{
	ID: "darktable.unsuitable-device", Severity: checks.Warning,
	Summary: "darktable turns a device down",
	Why: "It needs the full profile, images and 512 MiB, and leaves out processors and some drivers. " +
		"It then works without OpenCL, and says so only with -d opencl.",
	Advice: "Use a driver or a GPU that has what it needs. darktable remembers the refusal, so afterwards " +
		"close it and delete the device's cldevice line from darktablerc.",
	Messages: []checks.Message{
		checks.Sure("The OpenCL driver doesn't provide image support"),
		checks.Sure("due to missing image support").Where("discarding device"),
		checks.Sure("insufficient global memory").Where(`\*\*\*|discarding device`),
		checks.Sure("is not FULL_PROFILE"),
		checks.Hint("*** new device is blacklisted ***"),
		checks.Hint("*** discarding new device as emulated by CPU ***").After("[opencl_init] no suitable devices found"),
	},
})

var darktableOff = Rules.Add(checks.Rule{
	ID: "darktable.switched-off", Severity: checks.Warning,
	Summary: "OpenCL is switched off in darktable",
	Why:     "darktable also does that by itself, when OpenCL fails at one start or a GPU seems slow, and leaves it off.",
	Advice:  "Tick \"activate OpenCL support\" in its preferences, under processing.",
	Messages: []checks.Message{
		checks.Sure("[opencl_init] opencl: OFF"),
		checks.Sure("[opencl_init] FINALLY: opencl PREFERENCE=OFF"),
		checks.Sure("[opencl_init] due to a slow GPU the opencl flag has been set to OFF"),
	},
})

var darktableDisabled = Rules.Add(checks.Rule{
	ID: "darktable.device-disabled", Severity: checks.Warning,
	Summary: "darktable remembers a device as disabled",
	Why: "Once it has turned a device down, the eighth number of that device's cldevice line in darktablerc is 1. " +
		"It stays so after the driver is mended.",
	Advice:   "Close darktable and delete that line, so that it looks at the device afresh.",
	Messages: []checks.Message{checks.Hint("*** marked as disabled ***").After("[opencl_init]")},
})

var darktablePlatform = Rules.Add(checks.Rule{
	ID: "darktable.platform-off", Severity: checks.Warning,
	Summary: "darktable has a platform switched off",
	Why: "Since 4.6 it has a switch for each driver. A platform whose name it does not know comes under " +
		"\"other platforms\".",
	Advice: "Tick that driver, or \"other platforms\", in its preferences, under processing.",
	Messages: []checks.Message{
		checks.Hint("[check platform] platform").Where("is NOT active").After("NOT AVAILABLE"),
	},
})
