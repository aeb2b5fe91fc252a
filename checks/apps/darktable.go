package apps

// Darktable is the photo editor.
var Darktable = &App{
	Name:     "darktable",
	Flatpaks: []string{"org.darktable.Darktable"},
	Snaps:    []string{"darktable"},
}
