// Package apps holds what is known of single applications, one file each.
package apps

// App is an application that uses OpenCL.
type App struct {
	Name string
	// Units are the systemd services, Flatpaks the IDs and Snaps the names under which it is installed.
	Units, Flatpaks, Snaps []string
	// KernelCache has shell patterns for the files in which it keeps compiled kernels. See CacheFiles.
	KernelCache []string
}

// All lists them.
var All = []*App{BOINC, Darktable, FFmpeg, FoldingAtHome, Hashcat, Jellyfin, OpenCV, PyOpenCL, Resolve}
