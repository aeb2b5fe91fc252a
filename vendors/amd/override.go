package amd

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const overrideVariable = "HSA_OVERRIDE_GFX_VERSION"

var mislabelled = rules.Add(checks.Rule{
	ID: "amd.override", Severity: checks.Info,
	Summary: "HSA_OVERRIDE_GFX_VERSION mislabels a GPU",
	Why: "It applies to every GPU; since mid-2024 HSA_OVERRIDE_GFX_VERSION_N wins for node N of the topology. " +
		"Kernels are then compiled for another chip, which across generations gives wrong results or hangs the GPU. " +
		"OpenCL seldom needs it.",
	Advice:  "Set it only for the programs that need it.",
	Actions: []checks.Action{checks.Unset{overrideVariable}},
})

// override is a GPU that a variable passes off as another chip.
type override struct {
	gpu               host.Hardware
	variable          string
	actual, pretended target
}

// crossesGenerations reports whether the GPU would be given code that can hang it.
func (o override) crossesGenerations() bool { return o.actual.generation() != o.pretended.generation() }

// overrides follows ROCm's own rule. The topology is read only if a variable is set.
func overrides(m *checks.Machine) (all []override) {
	if len(overrideVariables(m)) == 0 {
		return nil
	}
	for _, h := range boundTo(amdgpu, m.OwnHardware()) {
		variable := overrideVariableFor(m, h)
		actual, pretended := targetOf(m, h), parseTarget(m.Getenv(variable))
		if actual != unknownTarget && pretended != unknownTarget && actual != pretended {
			all = append(all, override{gpu: h, variable: variable, actual: actual, pretended: pretended})
		}
	}
	return all
}

// overrideVariables names those that are set, for all GPUs or for one.
func overrideVariables(m *checks.Machine) []string {
	names := slices.Sorted(maps.Keys(m.Host.Env))
	return checks.Filter(names, func(name string) bool { return strings.HasPrefix(name, overrideVariable) })
}

// overrideVariableFor names the one that ROCm reads for a GPU.
func overrideVariableFor(m *checks.Machine, h host.Hardware) string {
	node, listed := topologyOf(m, h)
	perNode := fmt.Sprintf("%s_%d", overrideVariable, node.number)
	isSet := false
	m.Known(func() { isSet = listed && m.IsSet(perNode) }) // an older report has only the variable for all GPUs
	if isSet && readsPerNode(m) {
		return perNode
	}
	return overrideVariable
}

var overrideNames = regexp.MustCompile(`^` + overrideVariable + `(_%d)?\x00`)

// readsPerNode is false for a ROCm whose libraries name the variable, and not its form for one node.
func readsPerNode(m *checks.Machine) bool {
	var names []string
	for _, d := range m.DriversOf(rocm) {
		for _, path := range m.Library(d.Name).Dependencies {
			if strings.HasPrefix(filepath.Base(path), "libhsa") {
				names = append(names, m.Strings(path, overrideNames)...)
			}
		}
	}
	return len(names) == 0 || slices.Contains(names, overrideVariable+"_%d")
}

// hiddenFromPrograms reports whether ROCR_VISIBLE_DEVICES is known to leave a GPU out.
func hiddenFromPrograms(m *checks.Machine, h host.Hardware) bool {
	list, set := m.Variable(visibleVariable)
	node, listed := topologyOf(m, h)
	if !set || !listed {
		return false
	}
	mayBeThisGPU := func(entry string) bool {
		ordinal, err := strconv.Atoi(strings.TrimSpace(entry))
		if err != nil {
			return entry != "" // a UUID can be any of them
		}
		return ordinal == node.ordinal
	}
	return !slices.ContainsFunc(strings.Split(list, ","), mayBeThisGPU)
}

func vetoes(m *checks.Machine) (all []facts.Veto) {
	for _, o := range checks.Filter(overrides(m), override.crossesGenerations) {
		all = append(all, facts.Veto{
			Platform: rocm.Platform,
			Slot:     o.gpu.Address,
			Hidden:   hiddenFromPrograms(m, o.gpu),
			Forbids:  facts.Launch,
			Reason:   "code for another generation of GPU can hang it",
		})
	}
	// With no other GPU, the veto need not rest on the address that the driver gives.
	if len(all) == 1 && len(boundTo(amdgpu, m.OwnHardware())) == 1 {
		all[0].Slot = ""
	}
	return all
}

var overrideCheck = &checks.Check{
	Name: "override", Needs: checks.NeedsHardware, Rules: []*checks.Rule{mislabelled}, Run: overriddenGPUs,
}

func overriddenGPUs(m *checks.Machine) (found []checks.Finding) {
	if len(m.DriversOf(rocm)) == 0 {
		return nil
	}
	for _, o := range overrides(m) {
		f := mislabelled.Found("%s passes a %s off as a %s", o.variable, o.actual, o.pretended)
		f = f.Seen(o.gpu.String()).FixBy(checks.Unset{o.variable})
		mayBeUsed := !m.Unused(o.gpu) || len(m.Listed()) == 0
		if o.crossesGenerations() && !hiddenFromPrograms(m, o.gpu) && mayBeUsed {
			f = f.As(checks.Warning).At(brokenByOverride(m, o.gpu)...)
		}
		found = append(found, f)
	}
	return found
}

// brokenByOverride is ROCm's devices on the GPU, so that another GPU's faults stay its own. Where a
// program was withheld no driver has been asked for its devices, and ROCm as a whole stands for them.
func brokenByOverride(m *checks.Machine, gpu host.Hardware) []checks.Part {
	asked := func(d *facts.Driver) bool { return d.Loaded != "" || d.LoadError != "" || len(d.Faults) > 0 }
	if !slices.ContainsFunc(m.DriversOf(rocm), asked) {
		return []checks.Part{checks.Setup.OfKind(rocm)}
	}
	devices := checks.Filter(m.DevicesOn(gpu), func(d facts.Device) bool { return m.KindOfDevice(d) == rocm })
	return checks.Map(devices, checks.Device.OfDevice)
}
