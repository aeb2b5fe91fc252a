package mali

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// Each libmali is built for one GPU, and in one of several variants.

var wrongVariant = rules.Add(checks.Rule{
	ID: "mali.variant", Severity: checks.Warning,
	Summary: "this variant of libmali has no OpenCL, or no compiler",
	Why:     "The nocl variant, once called without-cl, has no OpenCL. The minicl variant cannot build from source.",
	Advice:  "Install the gbm or dummy variant.",
	Codes:   []cl.Status{cl.PlatformNotFound, cl.BuildProgramFailure},
})

var variantCheck = &checks.Check{
	Name: "variant", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{wrongVariant}, Run: variant,
}

func variant(m *checks.Machine) []checks.Finding {
	if !slices.ContainsFunc(m.OwnHardware(), libmali.Drives) || libmaliRunsKernels(m) {
		return nil
	}
	if path := namedLibrary(m); host.Matches(filepath.Base(path), "*-nocl*", "*-without-cl*", "*-minicl*") {
		return replaceLibrary(m, wrongVariant.Finding().Seen(path).Known(checks.Inferred))
	}
	// Many builds for graphics alone do not say so in their name.
	paths := m.FilesOf(libmali)
	hasOpenCL := func(path string) bool {
		return !m.LacksAll(path, "clGetPlatformIDs", "clIcdGetPlatformIDsKHR", "clGetExtensionFunctionAddress")
	}
	if len(paths) == 0 || slices.ContainsFunc(paths, hasOpenCL) {
		return nil
	}
	return replaceLibrary(m, wrongVariant.Finding().Seenf("%s exports no OpenCL function", paths[0]))
}

var otherGPU = rules.Add(checks.Rule{
	ID: "mali.wrong-gpu", Severity: checks.Error,
	Summary: "this libmali is built for another Mali GPU",
	Why: "Each libmali serves one GPU model, and on the RK3288 one revision. " +
		"Old releases print the same words when only the interface version differs.",
	Advice: "Install the libmali for the model in /sys/class/misc/mali0/device/gpuinfo.",
	Codes:  []cl.Status{cl.OutOfHostMemory, cl.PlatformNotFound},
	Messages: []checks.Message{
		checks.Sure("is not compatible with this Mali GPU device"),
		checks.Hint("The DDK is not compatible with any of the Mali GPUs"),
	},
})

var wrongGPUCheck = &checks.Check{
	Name: "wrong-gpu", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{otherGPU}, Run: wrongGPU,
}

func wrongGPU(m *checks.Machine) []checks.Finding {
	output := libmaliOutput(m)
	_, fails := failingOnKbase(m)
	if !fails || libmaliRunsKernels(m) || len(interfaceMismatch.Signs(output)) > 0 {
		return nil
	}
	gpu := model(m)
	signs := otherGPU.Signs(output)
	if len(signs) == 0 {
		signs = builtForAnother(output, gpu)
	}
	f := otherGPU.Finding().Seen(signs...)
	if path := namedLibrary(m); namesOtherGPU(filepath.Base(path), family(m)) {
		f = f.Seen("the library is " + path)
	}
	if len(f.Evidence) == 0 {
		return nil
	}
	if len(signs) == 0 { // there is only the file's name to go by
		f = f.Known(checks.Inferred)
	}
	if gpu != "" {
		f = f.Seen("the GPU is " + gpu)
	}
	return replaceLibrary(m, f)
}

var builtFor = regexp.MustCompile(`built for 0x0*([0-9a-fA-F]+) (r\d+p\d+)`)

// builtForAnother holds the product ID and revision that an old libmali prints against those of the GPU.
func builtForAnother(output, gpu string) []string {
	built := builtFor.FindStringSubmatch(output)
	if built == nil || gpu == "" {
		return nil
	}
	gpu = strings.ToLower(gpu)
	product, revision := strings.ToLower(built[1]), built[2]
	if strings.HasSuffix(gpu, product) && strings.Contains(gpu, revision) {
		return nil
	}
	return []string{"the library was " + built[0]}
}

var gpuInName = regexp.MustCompile(`^libmali-((?:midgard|bifrost|valhall|utgard)-(?:t\d\d|g?\d+))`)

// namesOtherGPU is false for a name such as libmali-midgard-r13p0-r0p0.so, which names no GPU.
func namesOtherGPU(name, family string) bool {
	named := gpuInName.FindStringSubmatch(name)
	return named != nil && family != "" && named[1] != strings.TrimSuffix(family, "x")
}

// replaceLibrary completes a finding whose remedy is another libmali.
func replaceLibrary(m *checks.Machine, f checks.Finding) []checks.Finding {
	f = f.Fix(installAdvice(m)).At(checks.Setup.OfKind(libmali))
	if len(m.DriversOf(libmali)) == 0 { // registering this one would not help
		f = f.At(checks.Registration.OfKind(libmali))
	}
	return []checks.Finding{f}
}

// namedLibrary is the libmali in use, under the name that says what it is built for, or "".
// Packages make that the file or a link to the file, and images can ship several.
func namedLibrary(m *checks.Machine) string {
	drivers := m.DriversOf(libmali)
	inUse := []string{m.Resolve("libmali.so.1")}
	for _, d := range drivers {
		inUse = slices.Concat(inUse, []string{d.File()}, m.Library(d.Name).Dependencies)
	}
	realFiles := checks.Map(inUse, func(path string) string { return m.Stat(path).Real })

	named := m.Installed([]string{"libmali-*.so*"})
	if len(drivers) == 0 && len(named) == 1 {
		return named[0]
	}
	path, _ := checks.First(named, func(path string) bool { return slices.Contains(realFiles, m.Stat(path).Real) })
	return path
}

// libmaliRunsKernels counts trials too: a library that runs kernels once it is registered is the right one.
func libmaliRunsKernels(m *checks.Machine) bool {
	return slices.ContainsFunc(m.DevicesFrom(libmali), facts.Device.RunsKernels)
}

// libmaliOutput is all that the registered copies printed and logged.
func libmaliOutput(m *checks.Machine) string {
	var texts []string
	for _, d := range m.DriversOf(libmali) {
		texts = append(texts, m.OutputOf(d)...)
	}
	return strings.Join(texts, "\n")
}
