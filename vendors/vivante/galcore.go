package vivante

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/host"
)

// galcore is Vivante's kernel driver, and etnaviv the one in mainline Linux.

func onEtnaviv(h host.Hardware) bool { return h.Driver == "etnaviv-gpu" || h.Driver == "etnaviv" }

var etnavivBound = rules.Add(checks.Rule{
	ID: "vivante.etnaviv", Severity: checks.Warning,
	Summary: "the GPU is on etnaviv, and Vivante's OpenCL needs galcore",
	Why: "The two stacks exclude each other. Mainline kernels bring etnaviv, " +
		"whose OpenCL in Mesa is only experimental; Vivante's libraries talk only to galcore.",
	Advice: "Boot the board vendor's kernel with its device tree: blacklisting etnaviv does not give you galcore. " +
		"Or use a driver that runs on the processor.",
	Codes: []cl.Status{cl.PlatformNotFound},
})

var etnavivCheck = &checks.Check{
	Name: "etnaviv", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{etnavivBound}, Run: etnaviv,
}

func etnaviv(m *checks.Machine) []checks.Finding {
	gpu, bound := checks.First(m.Hardware, onEtnaviv)
	if !bound || m.Works(gpu) || slices.ContainsFunc(m.Hardware, lacksOpenCL) {
		return nil
	}
	f := m.OfferFallback(etnavivBound.Finding().Seen(gpu.String()))
	if len(m.Installed([]string{"libGAL*.so"})) == 0 { // nobody meant to use the vendor's stack
		f = f.As(checks.Info)
	}
	// Registering Vivante's library would not help.
	return []checks.Finding{f.At(m.Own(checks.KernelDriver)...).At(checks.Registration.OfKind(runtime))}
}

var openFailed = rules.Add(checks.Rule{
	ID: "vivante.open-failed", Severity: checks.Error,
	Summary:   "Vivante's library cannot open /dev/galcore",
	Why:       "galcore is not loaded, etnaviv holds the GPU, the node is root's alone, or a container lacks it.",
	Advice:    "Load the module, and see what is left.",
	Actions:   []checks.Action{checks.Manual("sudo modprobe galcore"), checks.Manual("cldoctor check")},
	Premise:   nodeState,
	Certainty: checks.Inferred, // a finding about the module or the node says it better
	Messages: []checks.Message{
		checks.Sure("FATAL: Failed to open device, errno="),
		checks.Sure("Failed to open device: ").Where(`Try again\.\.\.`),
	},
})

// nodeState keeps the advice to load galcore from a machine that has its node.
func nodeState(m *checks.Machine, f checks.Finding) checks.Finding {
	state := m.Node(node)
	switch {
	case state.Error == host.NotFound && m.Host.Container != "":
		return f.Fix("Start the container with --device " + node + ".")
	case state.Error == host.NotFound:
		return f
	case state.Error == host.Denied && state.GroupMayUse && state.Group != "" && state.Group != "root":
		return f.Fix("Join the node's group, and log in again.", checks.JoinGroups{state.Group})
	case state.Error == host.Denied:
		return f.Fix("Give the node to a group of this user's, with a udev rule. See who may open it now:",
			checks.Manual("ls -l %s", node))
	}
	return f.Fix("galcore is loaded, since its node exists. The kernel log may say why it refuses:",
		checks.Manual("sudo dmesg | grep -i galcore"))
}

var galcoreCheck = &checks.Check{
	Name: "galcore", Needs: checks.NeedsDrivers, Rules: []*checks.Rule{openFailed}, Run: galcoreOutOfReach,
}

// galcoreOutOfReach is for old kernels, which do not show the GPU, so that nothing looks at its module or node.
func galcoreOutOfReach(m *checks.Machine) []checks.Finding {
	if len(m.OwnHardware()) > 0 {
		return nil
	}
	f := openFailed.Finding().At(m.Own(checks.DeviceNode)...)
	if signs := printedInTrials(m, openFailed); len(signs) > 0 {
		m.Known(func() { f = nodeState(m, f) })
		return []checks.Finding{f.Seen(signs[0], "this showed in a trial of another finding's remedy")}
	}
	// Without the node, 4.6.9 says nothing, and crashes in clGetDeviceIDs.
	if !hasUnderlinkedDriver(m) || len(m.DevicesFrom(runtime)) > 0 {
		return nil
	}
	if failure := m.Node(node).Error; failure != "" {
		return []checks.Finding{nodeState(m, f).Seenf("opening %s gives %s", node, failure)}
	}
	return nil
}

var _ = rules.Add(checks.Rule{
	ID: "vivante.gpu-hang", Severity: checks.Error,
	Summary: "a job outlived galcore's watchdog, or touched unmapped memory",
	Why: "After 20 to 30 seconds galcore stops the GPU. " +
		"From release 6.4 it does not restart it unless it is told to.",
	Advice:    "Reboot. Shorten the kernel and check its indexes, and boot with galcore.recovery=1.",
	AtRunTime: true,
	Messages: []checks.Message{
		checks.Sure("hang, automatic recovery"),
		checks.Sure("Stop driver to keep scene"),
		checks.Sure("MMU exception is detected"),
	},
})
