package general

import (
	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var noDouble = Rules.Add(checks.Rule{
	ID: "device.no-double", Severity: checks.Info,
	Summary: "a device has no double precision",
	Why:     "double is optional in OpenCL. Kernels that use it do not build on such a device.",
	Advice:  "Use float on this device.",
})

var untested = Rules.Add(checks.Rule{
	ID: "device.untested", Severity: checks.Info,
	Summary: "a device opens, and has no compiler to test it with",
	Why:     "An FPGA runs only binaries that were built for it, so cldoctor's kernels cannot show that it works.",
	Advice:  "Test it with a binary of your own: cldoctor xclbin FILE --load",
})

var emptyFirst = Rules.Add(checks.Rule{
	ID: "platform.empty-first", Severity: checks.Info,
	Summary: "the first platform has no device",
	Why: "An empty platform is harmless, but programs that take platform 0, or stop at CL_DEVICE_NOT_FOUND, fail " +
		"on it.",
	Advice: "If a program finds no device, choose another platform in it, or take the empty driver out of use.",
	Codes:  []cl.Status{cl.DeviceNotFound},
})

var unavailable = Rules.Add(checks.Rule{
	ID: "device.unavailable", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true,
	Summary: "a device says that it is not available",
	Why: "CL_DEVICE_AVAILABLE is false, so programs pass the device over or get no context on it. It may be in " +
		"exclusive use, switched off or lost.",
	Advice:  "Stop other programs that use it, and read the kernel log.",
	Actions: []checks.Action{checks.Manual("sudo dmesg | tail")},
	Codes:   []cl.Status{cl.DeviceNotAvailable},
})

var noCompiler = Rules.Add(checks.Rule{
	ID: "device.no-compiler", Severity: checks.Warning, Certainty: checks.Inferred, Generic: true,
	Summary: "a GPU or processor has no OpenCL compiler",
	Why: "CL_DEVICE_COMPILER_AVAILABLE is false. Nearly all programs build their kernels from source, and cannot " +
		"use the device. The driver was built without its compiler, or does not find it.",
	Advice: "Install the driver with its compiler. Until then only precompiled binaries can run.",
})

// whyUnusable is the rule for a device that tells programs not to use it, or nil.
func whyUnusable(d facts.Device) *checks.Rule {
	kind := d.Properties.Type()
	switch {
	case d.Properties.Unavailable():
		return unavailable
	case d.Properties.Denies("CL_DEVICE_COMPILER_AVAILABLE") && (kind == cl.GPU || kind == cl.CPU):
		return noCompiler
	}
	return nil
}

var deviceCheck = &checks.Check{
	Name: "device", Needs: checks.NeedsProbes, Run: deviceClaims,
	Rules: []*checks.Rule{unavailable, noCompiler, noDouble, untested, emptyFirst},
}

// deviceClaims reports what devices and platforms say that they cannot do.
func deviceClaims(m *checks.Machine) (found []checks.Finding) {
	for _, d := range m.Devices() {
		opens := d.Outcome(battery.Context).Result == facts.Passed
		fresh := d.Outcome(battery.Fresh)
		switch {
		case whyUnusable(d) == unavailable:
			f := unavailable.Found("%s says that it is not available", d.Name()).Seen("CL_DEVICE_AVAILABLE is false")
			found = append(found, f.At(checks.Device.OfDevice(d)))
		case whyUnusable(d) == noCompiler:
			found = append(found, withoutCompiler(m, d).At(checks.Device.OfDevice(d)))
		case d.RunsKernels() && !d.Properties.Has("cl_khr_fp64", "cl_amd_fp64"):
			f := noDouble.Found("%s has no double precision", d.Name())
			found = append(found, f.RemarkOn(checks.Capability.OfDevice(d)))
		case opens && fresh.Result == facts.Skipped && d.Program == nil:
			found = append(found, untested.Found("%s opens, and has run nothing", d.Name()).Seen(fresh.Detail))
		}
	}
	if !m.AnyReachable() || m.Platforms[0].Number != "0" || len(m.Platforms[0].Devices) > 0 {
		return found
	}
	f := emptyFirst.Found("platform 0, %s, has no device", m.Platforms[0].Properties.Name())
	if d := m.Driver(m.Platforms[0].Driver); d != nil {
		f = f.FixBy(checks.UnregisterDriver(d)).RemarkOn(checks.Driver.OfDriver(d))
	}
	return append(found, f)
}

// withoutCompiler advises by where the driver came from.
func withoutCompiler(m *checks.Machine, d facts.Device) checks.Finding {
	f := noCompiler.Found("%s has no compiler", d.Name()).Seen("CL_DEVICE_COMPILER_AVAILABLE is false")
	file, owner := m.FileOf(d), ""
	if file == "" || !m.Known(func() { owner = m.PackageOf(file).Package }) {
		return f
	}
	const meanwhile = " Until then only precompiled binaries can run."
	if owner == "" {
		f = f.Seenf("the driver is %s, which no package owns", file)
		return f.Fix("Build or unpack that driver again with its compiler, or install one that has its own."+meanwhile,
			checks.Provide{m.Fallback()})
	}
	f = f.Seenf("the driver is %s, of the package %s", file, owner)
	return f.Fix("Restore the package's files. If it stays so, this build has no compiler, and it takes another."+meanwhile,
		checks.Reinstall(file))
}
