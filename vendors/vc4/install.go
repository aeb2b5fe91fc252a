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
		Run(m.Edit(chosen.file, fmt.Sprintf("%ds/=.*/=128/", chosen.line)), "sudo reboot").Explaining(m.Stack()...)}
}

var noICD = rules.Add(checks.Rule{
	ID: "vc4.no-icd-interface", Severity: checks.Warning, Summary: "VC4CL was built without the ICD interface",
	Why:    "Since 2022 BUILD_ICD is off by default. Such a build installs no .icd file, and writing one by hand crashes every OpenCL program.",
	Advice: "Build it again, in VC4CL's build folder:", Commands: []string{"cmake -DBUILD_ICD=ON .. && make && sudo make install && sudo ldconfig"},
	Codes: []cl.Status{cl.PlatformNotFound},
})

// noICDInterface goes by the exports: only the ICD build gives its functions a prefix.
func noICDInterface(m *checks.Machine) (found []checks.Finding) {
	if slices.ContainsFunc(m.DevicesFrom(vc4cl), probe.Device.Reachable) {
		return nil
	}
	direct := func(path string) (is bool) {
		m.Optionally(func() {
			is = len(m.Exports(path, "clGetPlatformIDs")) > 0 && m.LacksAll(path, "VC4CL_clIcdGetPlatformIDsKHR")
		})
		return is
	}
	finding := func(path string) checks.Finding {
		return noICD.Holds().Seenf("%s exports clGetPlatformIDs, and no VC4CL_clIcdGetPlatformIDsKHR", path).
			Explaining(m.Stack()...).Explaining(checks.OfKind(vc4cl))
	}
	for _, d := range checks.Filter(m.DriversOf(vc4cl), func(d *probe.Driver) bool { return !d.Direct && direct(d.File()) }) {
		f := finding(d.File()).Seenf("%s registers it, which can crash every OpenCL program", d.Source).As(checks.Error)
		found = append(found, f.Fix("Take it out of use. Then build it again, in VC4CL's build folder.", append(m.Unregister(d), noICD.Commands...)...))
	}
	if paths := m.OnDisk(vc4cl); len(m.DriversOf(vc4cl)) == 0 && len(paths) > 0 && direct(paths[0]) && !isLaterPi(m) {
		found = append(found, finding(paths[0]))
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
	ID: "vc4.firmware-access", Severity: checks.Error, Summary: "VC4CL cannot reach the Pi's firmware",
	Why:    "A user needs /dev/vchiq and /dev/vcsm-cma, and root /dev/vcio, /dev/vchiq and /dev/mem. The first three belong to the video group, are missing in containers, and do not exist on mainline kernels.",
	Advice: "Join the video group and log in again, or pass the nodes into the container.", Commands: []string{`sudo usermod -aG video "$USER"`},
	Messages: []checks.Message{
		checks.Sure("Can't open device file: /dev/vcio"), checks.Sure("failed to open vchiq instance"),
		checks.Sure("Failed to initialize VCHI interface"), checks.Sure("Failed to initialize VCSM"),
	},
})
