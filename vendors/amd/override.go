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
	"cldoctor/probe/host"
	"cldoctor/probe/worker"
)

const overrideVariable = "HSA_OVERRIDE_GFX_VERSION"

var mislabelled = rules.Add(checks.Rule{
	ID: "amd.override", Severity: checks.Info, Summary: "HSA_OVERRIDE_GFX_VERSION mislabels a GPU",
	Why: "It applies to every GPU; since mid-2024 HSA_OVERRIDE_GFX_VERSION_N wins for node N of the topology. Kernels are then compiled " +
		"for another chip, which across generations gives wrong results or hangs the GPU. OpenCL seldom needs it.",
	Advice: "Set it only for the programs that need it.", Commands: []string{checks.Unset(overrideVariable)},
})

// override is a GPU that a variable passes off as another chip.
type override struct {
	gpu             host.Hardware
	variable        string
	real, pretended target
}

func (o override) foreign() bool { return o.real.major() != o.pretended.major() }

// overrides follows ROCm's own rule. The topology is read only if a variable is set.
func overrides(m *checks.Machine) (all []override) {
	if len(overrideVariables(m)) == 0 {
		return nil
	}
	for _, h := range checks.Filter(m.HardwareOf(m.Vendor), func(h host.Hardware) bool { return h.Driver == "amdgpu" }) {
		o := override{gpu: h, variable: overrideVariable, real: targetOf(m, h)}
		if node, listed := topologyOf(m, h); listed {
			own := fmt.Sprint(overrideVariable, "_", node.number)
			if _, set := m.Env(own); set && readsPerNode(m) {
				o.variable = own
			}
		}
		if o.pretended = parseOverride(m.Host.Env[o.variable]); o.pretended != 0 && o.real != 0 && o.real != o.pretended {
			all = append(all, o)
		}
	}
	return all
}

func overrideVariables(m *checks.Machine) []string {
	return checks.Filter(slices.Sorted(maps.Keys(m.Host.Env)), func(name string) bool { return strings.HasPrefix(name, overrideVariable) })
}

// parseOverride is 0 for a value that ROCm refuses.
func parseOverride(value string) target {
	if parts := checks.Release(value); len(parts) == 3 && strings.Count(value, ".") == 2 {
		return target(parts[0]*10000 + parts[1]*100 + parts[2])
	}
	return 0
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
	list, set := m.Env(visibleVariable)
	node, listed := topologyOf(m, h)
	if !set || !listed {
		return false
	}
	return !slices.ContainsFunc(strings.Split(list, ","), func(entry string) bool {
		ordinal, err := strconv.Atoi(strings.TrimSpace(entry))
		return (err == nil && ordinal == node.ordinal) || (err != nil && entry != "") // a UUID can be any of them
	})
}

func vetoes(m *checks.Machine) (all []worker.Veto) {
	for _, o := range checks.Filter(overrides(m), override.foreign) {
		all = append(all, worker.Veto{
			Platform: rocm.Platform, Slot: o.gpu.Address, Hidden: hiddenFromPrograms(m, o.gpu),
			Forbids: worker.Launch, Reason: "code for another generation of GPU can hang it",
		})
	}
	// With no other GPU, the veto need not rest on the address that the driver gives.
	if len(all) == 1 && len(checks.Filter(m.HardwareOf(m.Vendor), func(h host.Hardware) bool { return h.Driver == "amdgpu" })) == 1 {
		all[0].Slot = ""
	}
	return all
}

func overridden(m *checks.Machine) (found []checks.Finding) {
	if len(m.DriversOf(rocm)) == 0 {
		return nil
	}
	for _, o := range overrides(m) {
		f := mislabelled.Found("%s passes a %s off as a %s", o.variable, o.real, o.pretended).Seen(o.gpu.String()).Run(checks.Unset(o.variable))
		if o.foreign() && !hiddenFromPrograms(m, o.gpu) && (!m.Idle(o.gpu) || len(m.Listed()) == 0) {
			f = f.As(checks.Warning).Explaining(checks.NoDevice)
		}
		found = append(found, f)
	}
	return found
}
