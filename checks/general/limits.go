package general

import (
	"fmt"
	"math/bits"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/worker"
)

var overstated = Rules.Add(checks.Rule{
	ID: "workgroup.overstated", Severity: checks.Warning, Summary: "the driver claims a larger work-group than it runs",
	Why:    "Programs that trust CL_KERNEL_WORK_GROUP_SIZE get CL_INVALID_WORK_GROUP_SIZE, or wrong values, from a size that the driver said would do.",
	Advice: "Keep local sizes within the measured limit, or pass NULL.", Codes: []cl.Status{cl.InvalidWorkGroupSize},
})

var smallGroups = Rules.Add(checks.Rule{
	ID: "workgroup.limit", Severity: checks.Info, Summary: "work-groups must be smaller than programs expect",
	Why: "Many programs assume that 64 or 256 work-items fit in a group, or that the device's limit holds for every kernel. " +
		"The local size must also divide the global size.",
	Advice: "Keep local sizes within the measured limit, or pass NULL.", Codes: []cl.Status{cl.InvalidWorkGroupSize},
})

func workGroups(m *checks.Machine) (found []checks.Finding) {
	const expected = 64
	for _, d := range m.Devices() {
		w := d.WorkGroup
		if w == nil || w.Runs == 0 || d.Outcome(battery.Repeat).Bad() { // or failures that have nothing to do with size have set it
			continue
		}
		rule := smallGroups
		if w.Runs < min(w.KernelClaims, w.DeviceClaims) {
			rule = overstated
		} else if w.Runs >= max(w.DeviceClaims, expected) {
			continue
		}
		f := rule.Found("%s runs work-groups of at most %d", d.Name(), w.Runs).
			Seenf("the device claims %d, and a minimal kernel %d", w.DeviceClaims, w.KernelClaims)
		if w.Refusal != "" {
			f = f.Seenf("above %d: %s", w.Runs, w.Refusal)
		}
		f.Remedy.Text += fmt.Sprintf(" For a global size that is a power of two, a local size of %d works.", 1<<(bits.Len(uint(w.Runs))-1))
		found = append(found, f)
	}
	return found
}

var noDouble = Rules.Add(checks.Rule{
	ID: "device.no-double", Severity: checks.Info, Summary: "a device has no double precision",
	Why:    "double is optional in OpenCL. Kernels that use it do not build on such a device.",
	Advice: "Use float on this device.",
})

var untested = Rules.Add(checks.Rule{
	ID: "device.untested", Severity: checks.Info, Summary: "a device opens, and has no compiler to test it with",
	Why:    "An FPGA runs only binaries that were built for it, so cldoctor's kernels cannot show that it works.",
	Advice: "Test it with a binary of your own: cldoctor xclbin FILE --load",
})

var emptyFirst = Rules.Add(checks.Rule{
	ID: "platform.empty-first", Severity: checks.Info, Summary: "the first platform has no device",
	Why:    "An empty platform is harmless, but programs that take platform 0, or stop at CL_DEVICE_NOT_FOUND, fail on it.",
	Advice: "If a program finds no device, choose another platform in it, or take the empty driver out of use.", Codes: []cl.Status{cl.DeviceNotFound},
})

var unavailable = Rules.Add(checks.Rule{
	ID: "device.unavailable", Severity: checks.Warning, Summary: "a device says that it is not available",
	Why:    "CL_DEVICE_AVAILABLE is false, so programs pass the device over or get no context on it. It may be in exclusive use, switched off or lost.",
	Advice: "Stop other programs that use it, and read the kernel log.", Commands: []string{"sudo dmesg | tail"},
	Codes: []cl.Status{cl.DeviceNotAvailable},
})

var noCompiler = Rules.Add(checks.Rule{
	ID: "device.no-compiler", Severity: checks.Warning, Summary: "a GPU or processor has no OpenCL compiler",
	Why: "CL_DEVICE_COMPILER_AVAILABLE is false. Nearly all programs build their kernels from source, and cannot use the device. " +
		"The driver was built without its compiler, or does not find it.",
	Advice: "Install the driver with its compiler. Until then only precompiled binaries can run.",
})

// whyUnusable is the rule for a device that tells programs not to use it, or nil.
func whyUnusable(d probe.Device) *checks.Rule {
	kind := d.Properties.Type()
	switch {
	case d.Properties.Unavailable():
		return unavailable
	case d.Properties.Denies("CL_DEVICE_COMPILER_AVAILABLE") && (kind == cl.GPU || kind == cl.CPU):
		return noCompiler
	}
	return nil
}

func unusable(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Devices() {
		var f checks.Finding
		switch whyUnusable(d) {
		case unavailable:
			f = unavailable.Found("%s says that it is not available", d.Name()).Seen("CL_DEVICE_AVAILABLE is false")
		case noCompiler:
			f = noCompiler.Found("%s has no compiler", d.Name()).Seen("CL_DEVICE_COMPILER_AVAILABLE is false")
		default:
			continue
		}
		found = append(found, f.About(checks.OfDevice(d)).Explaining(checks.NoDevice))
	}
	return found
}

func limits(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Devices() {
		switch {
		case whyUnusable(d) != nil:
		case d.RunsKernels() && !d.Properties.Has("cl_khr_fp64", "cl_amd_fp64"):
			found = append(found, noDouble.Found("%s has no double precision", d.Name()).About(checks.OfDouble(d)))
		case d.Outcome(battery.Context).Result == worker.Passed && d.Outcome(battery.Fresh).Result == worker.Skipped && d.Program == nil:
			found = append(found, untested.Found("%s opens, and has run nothing", d.Name()).Seen(d.Outcome(battery.Fresh).Detail))
		}
	}
	if m.AnyReachable() && m.Platforms[0].Number == "0" && len(m.Platforms[0].Devices) == 0 {
		f := emptyFirst.Found("platform 0, %s, has no device", m.Platforms[0].Properties.Name())
		if d := m.Driver(m.Platforms[0].Driver); d != nil {
			f = f.Run(m.Unregister(d)...).About(checks.OfDriver(d))
		}
		found = append(found, f)
	}
	return found
}
