package facts

import (
	"cldoctor/probe/buildlog"
	"cldoctor/probe/host"
)

// Rebuilds is what came of building a refused program again, with one thing changed at a time.
// What is not set was not seen, because it is not so or because the builds had to stop.
type Rebuilds struct {
	// Accepted means that the simplest kernel builds with all the options.
	Accepted bool `json:"accepted,omitempty"`
	// Refused are the options that even the simplest kernel builds only without.
	Refused []string `json:"refused_options,omitempty"`
	// Quoted are the -I options that work only without their quotes.
	Quoted []string `json:"quoted_options,omitempty"`
	// Breaking are the options that the compiler accepts, and that the program builds only without.
	Breaking []string `json:"breaking_options,omitempty"`
	// Cured means that the program builds once all of those are put right.
	Cured bool `json:"cured,omitempty"`
	// Remaining is the first error that is left without the refused options.
	Remaining *buildlog.Diagnostic `json:"remaining,omitempty"`
	// FailsBare means that the program also fails with no option at all.
	FailsBare bool `json:"fails_bare,omitempty"`

	// Unrepeated means that a build that failed under run succeeds in a worker, with nothing changed.
	Unrepeated bool `json:"unrepeated,omitempty"`
	// BuildsOn names another device, which compiles what failed under run.
	BuildsOn string `json:"builds_on,omitempty"`
	// Stopped is why no more was tried.
	Stopped string `json:"stopped,omitempty"`

	// Folder is where the compiler ran, and Beside where the source is. They are set if it missed a file.
	Folder string `json:"folder,omitempty"`
	Beside string `json:"source,omitempty"`
}

// Access is whether the user can read a file.
type Access struct {
	Error host.Errno `json:"error,omitempty"`
	// Path is the file, or the folder above it that keeps the user out. Mode and Owner are its own.
	Path  string `json:"path,omitempty"`
	Mode  string `json:"mode,omitempty"`
	Owner int    `json:"owner,omitempty"`
}
