package program

import (
	"cmp"

	"cldoctor/checks"
)

// Unchecked reports whether a program ran in a position that cldoctor could not check. The shell's facts say nothing of it.
func Unchecked(m *checks.Machine) bool {
	return m.Run.Elsewhere != nil && m.Run.Elsewhere.Unchecked != ""
}

// explainUnseen is for a program into which the recording library was never loaded.
func explainUnseen(m *checks.Machine) checks.Finding {
	f := unseen.Found("the OpenCL calls of %s could not be seen", m.Run.Program).Seen(m.Run.Unseen)
	switch {
	case Unchecked(m):
		return withWayThere(m, f)
	case m.Position != nil:
		return f.Seen("cldoctor checked OpenCL for " + m.Whom() + " instead")
	}
	return f
}

// withWayThere makes it the remedy to check the program's position.
func withWayThere(m *checks.Machine, f checks.Finding) checks.Finding {
	e := m.Run.Elsewhere
	f = f.Seen("OpenCL was not checked from there: " + e.Unchecked)
	switch {
	case e.Launcher == "sudo" && !m.Host.Root:
		return f.Fix("Put sudo in front of cldoctor, which then follows the same command.",
			checks.Manual("sudo cldoctor run -- %s # and its arguments", m.Run.Program))
	case e.Launcher == "flatpak":
		return f.Fix("Check its sandbox.", checks.Manual("cldoctor check --flatpak %s", cmp.Or(e.Flatpak, "ID")))
	}
	return f.Fix("While the program runs, check from where it stands.", checks.Manual("sudo cldoctor check --pid PID"))
}
