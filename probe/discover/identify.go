package discover

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/icd"
	"cldoctor/probe/library"
)

const (
	loaderName = "libOpenCL.so"
	icdEntry   = "clIcdGetPlatformIDsKHR"
	lookup     = "clGetExtensionFunctionAddress"
	layerEntry = "clInitLayer"
)

// wholeAPI is what it takes to run a kernel.
var wholeAPI = []string{"clGetPlatformIDs", "clGetDeviceIDs", "clCreateContext", "clEnqueueNDRangeKernel"}

// identify tells drivers and loaders from the layers, wrappers and programs that have the same names in them.
func (s *search) identify(path string) (found Library, is bool) {
	offers, mentioned := s.linker.InterfaceOf(path, "cl", icdEntry, lookup, wholeAPI[0])
	usesOpenCL := slices.Contains(offers.Imports, wholeAPI[0])
	if !mentioned || len(offers.Defines) == 0 || offers.Defines[layerEntry] || usesOpenCL {
		return found, false
	}
	found = Library{Path: s.lastingName(path, offers.Soname), Real: s.root.Real(path), Soname: offers.Soname}
	namedAsLoader := strings.HasPrefix(offers.Soname, loaderName) || strings.HasPrefix(filepath.Base(path), loaderName)
	if family := icd.Identify(s.root, path).Family; family != icd.Direct && !offers.Defines[icdEntry] {
		found.Loader = true
		return found, family != icd.Stub && namedAsLoader // or else it is a program's own
	}

	found.ICD = offers.Defines[icdEntry] || (offers.Defines[lookup] && library.Contains(s.root, path, "cl_khr_icd"))
	found.API = !slices.ContainsFunc(wholeAPI, func(name string) bool { return !offers.Defines[name] })
	if found.API && !found.ICD && !namedAsLoader {
		found.API = !library.Contains(s.root, path, loaderName) // a wrapper opens the real one
	}
	return found, found.ICD || found.API
}

// lastingName prefers the link by which programs open a library, since that survives an upgrade.
func (s *search) lastingName(path, soname string) string {
	for _, name := range []string{soname, loaderName + ".1", loaderName} {
		link := filepath.Join(filepath.Dir(path), filepath.Base(name))
		if s.root.Real(link) == s.root.Real(path) {
			return link
		}
	}
	return path
}
