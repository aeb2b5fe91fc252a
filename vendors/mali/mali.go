// Package mali knows Arm's Mali GPUs.
package mali

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
	"cldoctor/vendors/rusticl"
)

var rules checks.Rules

var libmali = &checks.Kind{
	Name: "libmali", Platform: "ARM Platform", ICDFile: "mali.icd", Folders: []string{"mali", "mali-egl"},
	Libraries: []string{"libMaliOpenCL.so*", "libmali.so*", "libmali-*.so*", "libMali.so*", "libGLES_mali.so"},
	Serves:    func(h host.Hardware) bool { return isGPU(h) && !isUtgard(h) && !onMainline(h) },
}

// Vendor is Arm.
var Vendor = &checks.Vendor{
	Name: "Mali", Rules: &rules, Kinds: []*checks.Kind{libmali}, Owns: isGPU, Support: support,
	LoaderFolders: []string{"mali"},
	KernelWords:   []string{"mali ", "mali_", "panfrost", "panthor", "Unhandled Page fault", "Job Hard-Stopped"},
	Checks:        []checks.Check{utgard, wrongKernelDriver, variant, interfaceMismatch, wrongGPU, firmware},
}

const node = "/dev/mali0"

// Display blocks and power models are called Mali too.
func isGPU(h host.Hardware) bool {
	return h.Is("arm,mali-[34][0-9]0", "arm,mali-utgard", "arm,mali[34]00", "arm,mali-midgard", "arm,malit*", "arm,mali-t[0-9]*", "arm,mali-bifrost", "arm,mali-valhall*")
}

func isUtgard(h host.Hardware) bool {
	return h.Is("arm,mali-[34][0-9]0", "arm,mali-utgard", "arm,mali[34]00") || h.Driver == "lima"
}

func onMainline(h host.Hardware) bool { return h.Driver == "panfrost" || h.Driver == "panthor" }

// model is the GPU as kbase names it, such as "Mali-G610 4 cores r0p0 0xA867", or "".
func model(m *checks.Machine) string { return m.Read("/sys/class/misc/mali0/device/gpuinfo").Line() }

// family is the part of a libmali's file name that says which GPU it is for, or "".
func family(m *checks.Machine) string {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(model(m), "Mali-")), " ")
	switch {
	case host.Matches(name, "t[678][0-9]?"):
		return "midgard-" + name[:3] + "x"
	case host.Matches(name, "g31", "g5[12]", "g7[126]"):
		return "bifrost-" + name
	case host.Matches(name, "g[0-9]*"):
		return "valhall-" + name
	}
	return ""
}

func support(m *checks.Machine, h host.Hardware) checks.Support {
	switch {
	case isUtgard(h):
		return checks.Support{Name: "Mali Utgard GPU", NoRoute: true}
	case onMainline(h):
		return rusticl.Support("Mali GPU", h, "")
	}
	s := checks.Support{Name: "Mali GPU", Nodes: []string{node}, Advice: getLibrary(m), Module: "mali_kbase"}
	if h.Driver == "" {
		modules := []string{"mali_kbase", "bifrost_kbase", "valhall_kbase", "midgard_kbase", map[bool]string{true: "panthor", false: "panfrost"}[h.Is("*-csf")]}
		if module, found := checks.First(modules, func(name string) bool { return !m.LacksModule(name) }); found {
			s.Module = module
		}
	}
	return s
}

func getLibrary(m *checks.Machine) string {
	return "Install libmali-" + cmp.Or(family(m), "FAMILY-GPU") + " in its gbm or dummy variant. On Rockchip boards it comes from " +
		"github.com/tsukumijima/libmali-rockchip/releases; for other chips only their maker has one that fits."
}

var noOpenCL = rules.Add(checks.Rule{
	ID: "mali.utgard", Severity: checks.Info, Summary: "a Mali-300, 400, 450 or 470 has no OpenCL",
	Why:    "These GPUs do only graphics, with Arm's driver and with lima alike.",
	Advice: "Use a driver that runs on the processor.",
})

func utgard(m *checks.Machine) []checks.Finding {
	gpu, found := checks.First(m.HardwareOf(m.Vendor), isUtgard)
	if !found {
		return nil
	}
	return []checks.Finding{noOpenCL.Found("this Mali GPU has no OpenCL, with any driver").Seen(gpu.String()).
		Run(m.Install(m.Fallback())...).Explaining(m.Stack()...).Explaining(checks.OfKind(libmali))}
}

var mainlineBound = rules.Add(checks.Rule{
	ID: "mali.wrong-kernel-driver", Severity: checks.Warning, Summary: "libmali is installed, and the GPU is on panfrost or panthor",
	Why: "libmali works only with Arm's kernel driver, kbase. Mesa works only with the mainline drivers. " +
		"The error is CL_OUT_OF_HOST_MEMORY, which has nothing to do with memory.",
	Advice: "Take libmali out of use, and use Mesa's Rusticl with RUSTICL_ENABLE=panfrost. Or boot the board vendor's kernel, " +
		"on Armbian without the panthor-gpu overlay; that gives up Mesa's graphics.",
	Codes: []cl.Status{cl.OutOfHostMemory, cl.PlatformNotFound},
})

func wrongKernelDriver(m *checks.Machine) (found []checks.Finding) {
	gpu, bound := checks.First(m.HardwareOf(m.Vendor), onMainline)
	for _, d := range m.DriversOf(libmali) {
		if bound && !slices.ContainsFunc(m.DevicesOf(d), probe.Device.RunsKernels) {
			found = append(found, mainlineBound.Found("libmali needs Arm's kernel driver, and %s holds the GPU", gpu.Driver).Seen(gpu.String(), d.File()).
				Run(append(m.Unregister(d), m.Install(rusticl.Packages)...)...).Explaining(m.Stack()...))
		}
	}
	return found
}

var _ = rules.Add(checks.Rule{
	ID: "mali.open-failed", Severity: checks.Error, Summary: "libmali cannot open its kernel driver",
	Why: "It prints the same words whether kbase is not loaded, panfrost or panthor holds the GPU, /dev/mali0 is root's alone " +
		"or missing in a container, or the interface versions differ.",
	Advice: "Find out which of those it is, on that machine and as that user. The kernel log may say more.", Commands: []string{"cldoctor check"},
	Symptom: true, Codes: []cl.Status{cl.OutOfHostMemory},
	Messages: []checks.Message{checks.Sure("Failed creating base context during opening of kernel driver")},
})

var _ = rules.Add(checks.Rule{
	ID: "mali.page-fault", Severity: checks.Error, Summary: "a kernel touched memory outside its buffers",
	Why: "The launch reports no error; a later read returns -14. A common cause is an index that is multiplied by the vector width and then " +
		"added to a vector pointer, which scales it twice. Graphics programs leave the same lines, so match the pid and the time.",
	Advice: "Find the line by running the program on a simulator:", Commands: []string{"cldoctor run --simulate -- PROGRAM"},
	Codes: []cl.Status{cl.FailedEventInWaitList}, AtRunTime: true,
	Messages: []checks.Message{checks.Sure("Unhandled Page fault in AS"), checks.Hint("JOB_BUS_FAULT"), checks.Hint("CS_BUS_FAULT")},
})

var _ = rules.Add(checks.Rule{
	ID: "mali.job-timeout", Severity: checks.Error, Summary: "a kernel ran longer than the Mali driver allows",
	Why:    "kbase stops a compute job after about 5 seconds. That also shows as -14, without a page fault.",
	Advice: "Split the work over several launches.", Codes: []cl.Status{cl.FailedEventInWaitList}, AtRunTime: true,
	Messages: []checks.Message{checks.Sure("JS: Job Hard-Stopped"), checks.Hint("gpu sched timeout")},
})
