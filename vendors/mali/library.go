package mali

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

// troubledOnKbase finds the GPU if it is on Arm's kernel driver and does not work.
func troubledOnKbase(m *checks.Machine) (host.Hardware, bool) {
	return checks.First(m.InTrouble(), func(h host.Hardware) bool { return libmali.Drives(h) && h.Driver != "" })
}

// realLibrary is the name of the libmali in use that says what it is built for, or "".
// Packages make it the file or a link to the file, and images can ship several.
func realLibrary(m *checks.Machine) string {
	inUse := []string{m.Resolve("libmali.so.1")}
	for _, d := range m.DriversOf(libmali) {
		inUse = slices.Concat(inUse, []string{d.File()}, m.Library(d.Name).Dependencies)
	}
	files := checks.Map(inUse, func(path string) string { return m.Stat(path).Real })
	named := m.Find([]string{"libmali-*.so*"}, libmali.Folders...)
	path, _ := checks.First(named, func(path string) bool {
		return slices.Contains(files, m.Stat(path).Real) || len(named) == 1 && len(m.DriversOf(libmali)) == 0
	})
	return path
}

func said(m *checks.Machine) (texts []string) {
	for _, d := range m.DriversOf(libmali) {
		texts = append(texts, m.Said(d)...)
	}
	return texts
}

var wrongVariant = rules.Add(checks.Rule{
	ID: "mali.variant", Severity: checks.Warning, Summary: "this variant of libmali has no OpenCL, or no compiler",
	Why:    "The nocl variant, once called without-cl, has no OpenCL. The minicl variant cannot build from source.",
	Advice: "Install the gbm or dummy variant.", Codes: []cl.Status{cl.PlatformNotFound, cl.BuildProgramFailure},
})

func variant(m *checks.Machine) []checks.Finding {
	if !slices.ContainsFunc(m.HardwareOf(m.Vendor), libmali.Drives) || slices.ContainsFunc(m.DevicesFrom(libmali), probe.Device.RunsKernels) {
		return nil
	}
	f := wrongVariant.Holds().Fix(getLibrary(m)).Explaining(m.Stack()...).Explaining(checks.OfKind(libmali))
	if path := realLibrary(m); host.Matches(filepath.Base(path), "*-nocl*", "*-without-cl*", "*-minicl*") {
		return []checks.Finding{f.Seen(path)}
	}
	// Many builds for graphics alone do not say so in their name.
	paths := m.FilesOf(libmali)
	hasOpenCL := func(path string) bool {
		return !m.LacksAll(path, "clGetPlatformIDs", "clIcdGetPlatformIDsKHR", "clGetExtensionFunctionAddress")
	}
	if len(paths) == 0 || slices.ContainsFunc(paths, hasOpenCL) {
		return nil
	}
	return []checks.Finding{f.Seenf("%s exports no OpenCL function", paths[0])}
}

var interfaceRule = rules.Add(checks.Rule{
	ID: "mali.interface-mismatch", Severity: checks.Error, Summary: "libmali and the kernel driver speak different interface versions",
	Why:    "Their release names need not be equal, but their UK versions must fit. A stale second libmali earlier on the search path does this too.",
	Advice: "Install the libmali of the kernel driver's release.", Codes: []cl.Status{cl.OutOfHostMemory, cl.PlatformNotFound},
	Messages: []checks.Message{checks.Sure("is not of a compatible version (user")},
})

func interfaceMismatch(m *checks.Machine) []checks.Finding {
	lines := interfaceRule.Heard(said(m)...)
	if len(lines) == 0 {
		return nil
	}
	f := interfaceRule.Holds().Seen(lines...)
	if version := m.First("/sys/module/*_kbase/version"); version != "" {
		f = f.Seen("the kernel driver is " + version)
	}
	return []checks.Finding{f.Seen(m.OnDisk(libmali)...).Explaining(m.Stack()...)}
}

var otherGPU = rules.Add(checks.Rule{
	ID: "mali.wrong-gpu", Severity: checks.Error, Summary: "this libmali is built for another Mali GPU",
	Why:    "Each libmali serves one GPU model, and on the RK3288 one revision. Old releases print the same words when only the interface version differs.",
	Advice: "Install the libmali for the model in /sys/class/misc/mali0/device/gpuinfo.", Codes: []cl.Status{cl.OutOfHostMemory, cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("is not compatible with this Mali GPU device"), checks.Hint("The DDK is not compatible with any of the Mali GPUs"),
	},
})

var builtFor = regexp.MustCompile(`built for 0x0*([0-9a-fA-F]+) (r\d+p\d+)`)

var gpuInName = regexp.MustCompile(`^libmali-((?:midgard|bifrost|valhall|utgard)-(?:t\d\d|g?\d+))`)

// namesOtherGPU is false for a name such as libmali-midgard-r13p0-r0p0.so, which names no GPU.
func namesOtherGPU(name, family string) bool {
	named := gpuInName.FindStringSubmatch(name)
	return named != nil && family != "" && named[1] != strings.TrimSuffix(family, "x")
}

func wrongGPU(m *checks.Machine) []checks.Finding {
	if _, troubled := troubledOnKbase(m); !troubled || len(interfaceRule.Heard(said(m)...)) > 0 {
		return nil
	}
	evidence, gpu := otherGPU.Heard(said(m)...), strings.ToLower(model(m))
	if built := builtFor.FindStringSubmatch(strings.Join(said(m), "\n")); built != nil && evidence == nil && gpu != "" &&
		(!strings.HasSuffix(gpu, strings.ToLower(built[1])) || !strings.Contains(gpu, built[2])) {
		evidence = []string{"the library was " + built[0]}
	}
	if path := realLibrary(m); namesOtherGPU(filepath.Base(path), family(m)) {
		evidence = append(evidence, "the library is "+path)
	}
	if evidence == nil {
		return nil
	}
	return []checks.Finding{otherGPU.Holds().Seen(evidence...).Seen("the GPU is " + model(m)).Fix(getLibrary(m)).
		Explaining(m.Stack()...).Explaining(checks.OfKind(libmali))}
}

var firmwareRule = rules.Add(checks.Rule{
	ID: "mali.firmware", Severity: checks.Error, Summary: "the Mali GPU's firmware is missing or does not fit",
	Why: "kbase loads /lib/firmware/mali_csffw.bin at the first open of the GPU, and it must be of the kernel driver's release. " +
		"panthor wants another file of the same name, under /lib/firmware/arm/mali. It belongs on the host, not in a container.",
	Advice: "For kbase, install the libmali package for this GPU, which brings the file. For panthor, update linux-firmware. Then reboot.",
	Codes:  []cl.Status{cl.OutOfHostMemory},
	Messages: []checks.Message{
		checks.Sure("mali_csffw.bin").Where(`(?i)fail`), checks.Sure("Incorrect firmware magic"),
		checks.Sure("Firmware header version").Where(`not understood`), checks.Sure("Firmware initialization failed").Where(`mali`),
	},
})

func firmware(m *checks.Machine) []checks.Finding {
	if len(m.InTrouble()) == 0 {
		return nil
	}
	f := firmwareRule.Holds().Explaining(m.Stack()...).Explaining(checks.OfNode(node))
	if lines := firmwareRule.Heard(m.KernelLog(m.Vendor.KernelWords...)...); len(lines) > 0 {
		return []checks.Finding{f.Seen(lines...)}
	}
	// The file can also be built into the kernel, so its absence is only a hint.
	gpu, troubled := troubledOnKbase(m)
	needsIt := gpu.Is("*-csf") || host.Matches(family(m), "valhall-g[3567]1[05]")
	opened := slices.ContainsFunc(m.DevicesFrom(libmali), func(d probe.Device) bool { return d.Outcome(battery.Context).Result == worker.Passed })
	loaded := slices.ContainsFunc(m.KernelLog(m.Vendor.KernelWords...), func(line string) bool { return strings.Contains(line, "Loading Mali firmware") })
	if troubled && needsIt && !opened && !loaded && m.Host.Container == "" && len(m.DriversOf(libmali)) > 0 && m.Node(node).Error != host.Denied &&
		len(m.Glob("/lib/firmware/mali_csffw.bin*")) == 0 {
		return []checks.Finding{f.Guess().Seen("/lib/firmware/mali_csffw.bin does not exist").About(checks.OfHardware(gpu))}
	}
	return nil
}
