package apps

import (
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Hashcat recovers passwords. The figures are those of 6.2.
var Hashcat = &App{
	Name:        "hashcat",
	Files:       []string{"hashcat", "hashcat.bin", "libhashcat.so*"},
	KernelCache: []string{"$XDG_CACHE_HOME/hashcat/kernels/*.kernel", "$HOME/.hashcat/kernels/*.kernel"},
	Options:     []string{"-D [1-3]*", "-D[1-3]*", "--opencl-device-types [1-3]*", "--opencl-device-types=[1-3]*"},
	Libraries:   hashcatBackEnds,
	Switches:    hashcatSwitches,
	Insists:     true,
	Needs: []Need{
		needsYes(hashcatUnsuitable, "CL_DEVICE_ENDIAN_LITTLE", "a little-endian device"),
		needsYes(hashcatUnsuitable, "CL_DEVICE_AVAILABLE", "a device that is available"),
		needsYes(hashcatUnsuitable, "CL_DEVICE_COMPILER_AVAILABLE", "a compiler"),
		needsExtension(hashcatUnsuitable, "base_atomics"),
		needsExtension(hashcatUnsuitable, "byte_addressable_store"),
		needsBytes(hashcatUnsuitable, "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", 64<<10, "constant memory").only(hasLocalMemory),
		needsBytes(hashcatUnsuitable, "CL_DEVICE_LOCAL_MEM_SIZE", 32<<10, "local memory").only(hasLocalMemory),
		{
			Rule: hashcatMemory, Property: "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
			What:    "more than 256 MiB in one buffer, or 512 MiB where the memory is the host's",
			Lacking: leavesHashcatNoRoom,
			Late:    func(run *facts.Run) bool { return run.ExitStatus == hashcatNoMemory || run.ExitStatus == hashcatError },
		},
	},
}

// Its exit statuses. Older releases have only the second.
const hashcatNoMemory, hashcatError = 252, 255

// hashcatBackEnds are the compilers of CUDA and HIP.
var hashcatBackEnds = []string{"libnvrtc.so*", "libhiprtc.so*", "libamdhip64.so*"}

func hasLocalMemory(d facts.Device) bool {
	return d.Properties.Text("CL_DEVICE_LOCAL_MEM_TYPE") == "CL_LOCAL"
}

// leavesHashcatNoRoom is for any attack, since hashcat adds a margin of 256 MiB to each buffer.
func leavesHashcatNoRoom(d facts.Device) bool {
	largest := d.Properties.Number("CL_DEVICE_MAX_MEM_ALLOC_SIZE")
	if d.Properties.Bool("CL_DEVICE_HOST_UNIFIED_MEMORY") {
		largest /= 2
	}
	return largest > 0 && largest <= 256<<20
}

func hashcatSwitches(m *checks.Machine) []Switch {
	if m.Run != nil && m.Run.ExitStatus < hashcatNoMemory && loaded(m.Run, hashcatBackEnds...) {
		return []Switch{{Finding: hashcatBackEnd.Finding()}}
	}
	given := options(m, "-D ", "-D", "--opencl-device-types ", "--opencl-device-types=")
	if given == nil {
		return nil
	}
	numbers := map[cl.DeviceType]string{cl.CPU: "1", cl.GPU: "2", cl.Accelerator: "3"}
	list := given[len(given)-1]
	picked := checks.Filter(reachable(m), func(d facts.Device) bool {
		return slices.Contains(strings.Split(list, ","), numbers[d.Properties.Type()])
	})
	return []Switch{choice(m, hashcatChoice, "hashcat's -D "+list, picked)}
}

var hashcatUnsuitable = Rules.Add(checks.Rule{
	ID: "hashcat.unsuitable-device", Severity: checks.Error,
	Summary: "hashcat skips a device",
	Why:     "It needs a compiler, atomics, stores of single bytes, 32 KiB of local and 64 KiB of constant memory.",
	Advice:  "Use a driver or a GPU that has what it needs. With -D 1 it uses the processor, if that has a driver.",
	Messages: []checks.Message{
		checks.Sure(": This device does not support ").Where(`Device #\d`),
		checks.Sure(" size is too small.").Where(`Device #\d+: This device's`),
		checks.Sure(": This device is not ").Where(`Device #\d`),
		checks.Sure(": No compiler is available for this device."),
	},
})

var hashcatMemory = Rules.Add(checks.Rule{
	ID: "hashcat.memory", Severity: checks.Error,
	Summary: "the device has too little memory for hashcat",
	Why: "hashcat keeps a margin of 256 MiB in each buffer, and counts only half of the memory that a device shares " +
		"with the host. A driver for the processor allows about a quarter of the machine's memory in one buffer.",
	Advice:   "Give a virtual machine 4 GiB or more. On a GPU, close what else uses it, or split the hashes and rules.",
	Messages: []checks.Message{checks.Sure("Not enough allocatable device memory for this ")},
})

var hashcatChoice = Rules.Add(checks.Rule{
	ID: "hashcat.device-choice", Severity: checks.Warning,
	Summary:  "hashcat's options leave out the device",
	Why:      "-D picks types: 1 is the processor, 2 a GPU and 3 another card. -d picks by hashcat's own numbers.",
	Advice:   "Change the option, or leave it out. hashcat -I lists the devices.",
	Messages: []checks.Message{checks.Sure("An invalid device was specified using the --backend-devices parameter")},
})

var hashcatBackEnd = Rules.Add(checks.Rule{
	ID: "hashcat.other-back-end", Severity: checks.Info,
	Summary:   "hashcat has loaded CUDA or HIP, which it prefers to OpenCL",
	Why:       "It leaves out the OpenCL device of a GPU that it reaches that way, and cldoctor does not see those kernels.",
	Advice:    "Nothing is wrong. To use OpenCL instead, add --backend-ignore-cuda --backend-ignore-hip.",
	Certainty: checks.Inferred,
})

var _ = Rules.Add(checks.Rule{
	ID: "hashcat.distrusted-driver", Severity: checks.Error,
	Summary: "hashcat refuses this release of the driver",
	Why:     "It has a list of those that miss passwords or fail to compile its kernels.",
	Advice:  "Update the driver and hashcat. --force overrides the list, and passwords can then be missed.",
	Messages: []checks.Message{
		checks.Sure(": Outdated ").Where(`Device #\d.*detected!`),
		checks.Sure("This is due to a known OpenCL runtime and/or device driver issue"),
	},
})
