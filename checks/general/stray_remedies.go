package general

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/icd"
)

// waysTo words the ways to get a stray into use, the best first.
func waysTo(m *checks.Machine, s stray) (ways []checks.Finding) {
	if s.ICD {
		f := registration(m, s)
		ways = append(ways, f)
		if len(m.Library(s.Path).Missing) > 0 {
			ownFolder := checks.Prepend{Variable: "LD_LIBRARY_PATH", Elements: []string{filepath.Dir(s.Path)}}
			ways = append(ways, f.AlsoBy(ownFolder).Advise("It needs the libraries in its own folder."))
		}
	}
	if s.API {
		f := libraryUnused.Found("%s has a device, and programs do not get that library", s.Path)
		f = f.Seenf("%s is a vendor's own OpenCL library", s.Path)
		if !s.ICD {
			f = f.Seen("it lacks the interface by which a loader uses a driver, so no .icd file can help")
		}
		f = usingLibrary(m, f, s.Path)
		hidden := slices.ContainsFunc(m.OtherLoaders, func(l icd.Loader) bool { return l.OnPath && l.Real == s.Real })
		if byVariable := waysAside(m, s.Path); hidden && len(byVariable) > 1 {
			ways = append(ways, f.FixBy(byVariable[0]))
		}
		ways = append(ways, f)
	}
	if s.ReadBy != "" && m.Stat(s.ReadBy).Real != m.Loader.Real {
		f := libraryUnused.Found("only the loader %s finds the driver %s", s.ReadBy, s.Path)
		ways = append(ways, usingLibrary(m, f.Seenf("%s names it", s.Source), s.ReadBy))
	}
	return ways
}

func registration(m *checks.Machine, s stray) checks.Finding {
	f := icdUnregistered.Found("the driver %s is installed, and no .icd file names it", s.Path)
	if s.Source != "" {
		f = f.Titled("the driver %s is registered only where the loader does not look", s.Path)
		f = f.Seenf("%s names it, and the loader reads %s", s.Source, m.Loader.Reads)
	}
	if s.ReadBy != "" {
		f = f.Seenf("programs that get %s find it", s.ReadBy)
	}
	f = f.Seenf("%s exports a driver's entry point", s.Path).FixBy(checks.Register{Library: s.Path})
	// Root's programs would load it too, so what a user can replace is not for the system's folder.
	if home := m.Getenv("HOME"); !m.Host.Root && len(home) > 1 && strings.HasPrefix(s.Real, home+"/") {
		const advice = "Name the driver to the loader, in your own shell."
		if m.Loader.ReadsFilenames {
			f = f.Fix(advice, checks.Prepend{Variable: "OCL_ICD_FILENAMES", Elements: []string{s.Path}})
		} else {
			f = f.Fix(advice+" It then loads no other.", checks.Set{"OCL_ICD_VENDORS": s.Path})
		}
	}
	if s.kind != nil && s.kind.Needs != nil {
		f = f.AlsoBy(s.kind.Needs(m, s.Path)...)
	}
	return f.At(m.RegistrationOf(s.Path))
}

// untried words a driver that no trial could load. Registering one that others can replace would be a hazard.
func untried(m *checks.Machine, s stray, f checks.Finding, why string) checks.Finding {
	f = f.Seen("it was not tried: " + why).Guess()
	if !m.Running() {
		return f
	}
	return f.Fix("If you trust that file, see whether it works. Before registering it, move it to where only root can write.",
		checks.Manual("OCL_ICD_VENDORS=%s cldoctor check", s.Path))
}
