package apps

import "cldoctor/checks"

// FoldingAtHome is the client for protein folding. FAHClient is its release 7, whose source is not public.
var FoldingAtHome = &App{
	Name:  "Folding@home",
	Units: []string{"fah-client.service", "FAHClient.service", "foldingathome.service"},
	Files: []string{"fah-client", "FAHClient"},
}

var _ = Rules.Add(checks.Rule{
	ID: "fah.loader-name", Severity: checks.Error,
	Summary:  "Folding@home finds no libOpenCL.so",
	Why:      "The client opens the loader by that name, which most distributions have only in a development package.",
	Advice:   "Install that package and restart the client. This names it:",
	Actions:  []checks.Action{checks.Manual("cldoctor check")},
	Messages: []checks.Message{checks.Sure("Failed to open dynamic library 'libOpenCL.so'")},
})

var _ = Rules.Add(checks.Rule{
	ID: "fah.empty-platform", Severity: checks.Error,
	Summary: "Folding@home gives up at a platform that has no device",
	Why:     "Release 7 seems to stop at the first such platform, even if another has the GPU.",
	Advice:  "Update the client, or remove the drivers that have no device here. This lists them:",
	Actions: []checks.Action{checks.Manual("cldoctor check")},
	Messages: []checks.Message{
		checks.Hint("OpenCL: Not detected: clGetDeviceIDs() returned -1").Where(`-1\s*$`),
	},
})
