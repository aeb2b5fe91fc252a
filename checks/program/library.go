package program

import (
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/facts"
)

// explainUnopened is for a program whose every dlopen of OpenCL failed.
func explainUnopened(m *checks.Machine) (f checks.Finding, failed bool) {
	tried := m.Run.Story.Unopened
	wasFound := func(u facts.Unopened) bool { return u.Error == "" }
	if m.Run.Library != "" || len(tried) == 0 || slices.ContainsFunc(tried, wasFound) {
		return f, false
	}
	f = unopened.Found("the program could not open %s", tried[0].Name).At(checks.Program.Whole()).Known(checks.Unexplained)
	unversioned := slices.ContainsFunc(tried, func(u facts.Unopened) bool { return u.Name == "libOpenCL.so" })
	switch link := general.DevelopmentLink(m); {
	case Unchecked(m):
	case unversioned && link != nil:
		f = link[0].Titled("the program opens libOpenCL.so, and only libOpenCL.so.1 is installed").As(checks.Error)
	case m.Loader.Path != "":
		f = f.Seen("other programs get " + m.Loader.Path)
	}
	if m.Run.ExitStatus == 0 {
		f = f.As(checks.Warning)
	}
	return f.Seen(checks.Map(tried, func(u facts.Unopened) string { return "dlopen: " + u.Error })...), true
}
