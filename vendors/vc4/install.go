package vc4

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
)

var lowMemory = rules.Add(checks.Rule{
	ID: "vc4.gpu-mem", Severity: checks.Warning, Summary: "gpu_mem leaves the GPU too little memory",
	Why: "With gpu_mem=16 the Pi boots a cut-down firmware that has no 3D. As root, VC4CL's buffers also come out of this memory. " +
		"gpu_mem_256, gpu_mem_512 and gpu_mem_1024 override it.",
	Advice: "Give the GPU 128 MB, and reboot.", Codes: []cl.Status{cl.OutOfResources},
	Messages: []checks.Message{checks.Hint("Failed to enable QPUs")},
})

// memoryKey is the override for this board's memory. Linux sees it less the GPU's share.
func memoryKey(m *checks.Machine) string {
	for _, line := range m.Lines("/proc/meminfo", regexp.MustCompile(`^MemTotal:`)) {
		switch kib := append(checks.Release(line), 0)[0]; {
		case kib <= 256<<10:
			return "gpu_mem_256"
		case kib <= 512<<10:
			return "gpu_mem_512"
		}
	}
	return "gpu_mem_1024"
}

func gpuMemory(m *checks.Machine) []checks.Finding {
	const least = 32
	if m.Running() && !isOldPi(m) || !installed(m) {
		return nil
	}
	_, settings := readConfig(m)
	var chosen setting
	for _, key := range []string{"gpu_mem", memoryKey(m)} {
		for _, s := range checks.Filter(settings, func(s setting) bool { return s.key == key && !s.unsure }) {
			chosen = s
		}
	}
	if megabytes, err := strconv.Atoi(chosen.value); err != nil || megabytes >= least {
		return nil
	}
	return []checks.Finding{lowMemory.Found("%s=%s leaves the GPU too little memory", chosen.key, chosen.value).Seen(chosen.String()).
		Run(checks.Sudo("sed -i.bak", fmt.Sprintf("%ds/=.*/=128/", chosen.line), chosen.file), "sudo reboot").Explaining(m.Stack()...)}
}

var noICD = rules.Add(checks.Rule{
	ID: "vc4.no-icd-interface", Severity: checks.Warning, Summary: "VC4CL was built without the ICD interface",
	Why:    "Since 2022 BUILD_ICD is off by default. Such a build installs no .icd file, and writing one by hand does not help.",
	Advice: "Build it again, in VC4CL's build folder:", Commands: []string{"cmake -DBUILD_ICD=ON .. && make && sudo make install && sudo ldconfig"},
	Codes: []cl.Status{cl.PlatformNotFound},
})

func noICDInterface(m *checks.Machine) []checks.Finding {
	paths := m.FilesOf(vc4cl)
	if !isOldPi(m) || len(paths) == 0 || slices.ContainsFunc(m.DevicesFrom(vc4cl), probe.Device.Reachable) {
		return nil
	}
	if m.Library(paths[0]).Defect != "" || len(m.Strings(paths[0], regexp.MustCompile(`clIcdGetPlatformIDsKHR`))) > 0 {
		return nil
	}
	return []checks.Finding{noICD.Holds().Seenf("%s has no clIcdGetPlatformIDsKHR", paths[0]).
		Explaining(m.Stack()...).Explaining(checks.OfKind(vc4cl))}
}

var rootOnly = rules.Add(checks.Rule{
	ID: "vc4.needs-root", Severity: checks.Error, Summary: "this VC4CL works only for root",
	Why:    "Builds from before May 2021, builds without libvcsm, and some VC4CL_ variables need /dev/mem. Note that sudo drops LD_LIBRARY_PATH.",
	Advice: "Run OpenCL programs with sudo, or build a current VC4CL with libraspberrypi-dev installed.", Commands: []string{"sudo cldoctor check"},
	Messages: []checks.Message{checks.Sure("[VC4CL] can't open /dev/mem"), checks.Sure("[VC4CL] This program should be run as root")},
})

func pokesRegisters(m *checks.Machine) bool {
	_, forced := m.Env("VC4CL_EXECUTE_REGISTER_POKING")
	return forced || m.Host.Root
}

// needsRoot looks for a variable that is the reason, before the message alone is reported.
func needsRoot(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.DriversOf(vc4cl) {
		said := rootOnly.Heard(m.Said(d)...)
		if len(said) == 0 || m.Host.Root {
			continue
		}
		f := rootOnly.Holds().Seen(said...).Explaining(m.Stack()...).Explaining(checks.OfNode("/dev/vchiq"), checks.OfNode("/dev/vcio"))
		// These switches count when they are set at all, even to 0.
		forcing := checks.Filter([]string{"VC4CL_EXECUTE_REGISTER_POKING", "VC4CL_MEMORY_MAILBOX"}, func(name string) bool { _, set := m.Env(name); return set })
		if len(forcing) > 0 {
			change, prove := m.Retry(d)
			f = f.Fix("Unset the variable that forces a mode that needs root.", checks.Unset(forcing...)).Proved(prove(checks.Without(change, forcing...)))
		}
		found = append(found, f)
	}
	return found
}

var _ = rules.Add(checks.Rule{
	ID: "vc4.userland", Severity: checks.Error, Summary: "VC4CL does not find the Pi's firmware libraries",
	Why: "It opens libbcm_host.so and libvcsm.so, without a version, and only from /opt/vc/lib and /usr/lib/arm-linux-gnueabihf. " +
		"A 64-bit system has neither folder, and Bookworm images no longer ship the libraries.",
	Advice: "Install them, on a 32-bit system.", Commands: []string{"sudo apt install libraspberrypi-dev"},
	Messages: []checks.Message{checks.Sure("Could not find supported libbcm_host"), checks.Sure("Could not find supported libvcsm")},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.stdlib", Severity: checks.Error, Summary: "VC4CL's standard library is not precompiled",
	Why:    "The compiler needs VC4CLStdLib.bc or its .pch file. They are missing, or only in another user's home. Builds then return -15.",
	Advice: "Precompile it for all users.", Codes: []cl.Status{-15},
	Commands: []string{"sudo vc4c --quiet --precompile-stdlib -o /usr/local/share/vc4cc/ /usr/local/include/vc4cl-stdlib/VC4CLStdLib.h"},
	Messages: []checks.Message{checks.Sure("VC4CL standard library file not found"), checks.Sure("Could not access VC4CL standard-library file")},
})

var _ = rules.Add(checks.Rule{
	ID: "vc4.firmware-access", Severity: checks.Error, Summary: "VC4CL cannot reach the Pi's firmware",
	Why:    "It needs /dev/vcio, /dev/vchiq and /dev/vcsm-cma. They belong to the video group, are missing in containers, and do not exist on mainline kernels.",
	Advice: "Join the video group and log in again, or pass the nodes into the container.", Commands: []string{`sudo usermod -aG video "$USER"`},
	Messages: []checks.Message{
		checks.Sure("Can't open device file: /dev/vcio"), checks.Sure("failed to open vchiq instance"),
		checks.Sure("Failed to initialize VCHI interface"), checks.Sure("Failed to initialize VCSM"),
	},
})
