package apps

// Darktable is the photo editor.
var Darktable = &App{
	Name:        "darktable",
	Flatpaks:    []string{"org.darktable.Darktable"},
	Snaps:       []string{"darktable"},
	KernelCache: []string{"$XDG_CACHE_HOME/darktable/cached_*kernels_for_*/*.bin*"},
}
