package facts

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/discover"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
	"cldoctor/probe/packages"
)

// Lookups holds what was observed because a check needed it, under the path or
// name that it is about. What is not in it is unknown, which never means "no".
//
// A report is passed on, so it cannot hold every name in a folder or every line
// of a file. Such an observation says what was looked for, beside what was found.
type Lookups struct {
	// Variables are patterns for the names that were looked for in the environment.
	Variables []string `json:"variables,omitempty"`

	// Paths were only looked at, and Files were read too.
	Paths map[string]host.File `json:"paths,omitempty"`
	Files map[string]host.File `json:"files,omitempty"`
	// Folders have names that match shell patterns.
	Folders map[string]Sample `json:"folders,omitempty"`
	// Lines and Strings have the parts of text and binary files that match regular expressions.
	Lines   map[string]Sample `json:"lines,omitempty"`
	Strings map[string]Sample `json:"strings,omitempty"`
	// Namesakes has, under a folder joined with a name, the files below that folder with that name.
	Namesakes map[string][]string `json:"namesakes,omitempty"`
	Access    map[string]Access   `json:"access,omitempty"`

	// Installed has the paths of the libraries whose names match shell patterns.
	Installed Sample `json:"installed_libraries,omitzero"`
	// Discovered is the drivers and loaders that a search by exports found, if one was made.
	Discovered *discover.Result `json:"discovered,omitempty"`
	// Resolved is the file that a program gets for a library's name, or "".
	Resolved map[string]string `json:"resolved,omitempty"`
	// Libraries is how each loads when the loader opens it, and OpenedBy when another library does.
	Libraries map[string]library.Analysis            `json:"libraries,omitempty"`
	OpenedBy  map[string]map[string]library.Analysis `json:"opened_by,omitempty"`
	// Symbols has the symbols that a library defines.
	Symbols map[string]Sample `json:"symbols,omitempty"`
	// Definers are the libraries that define a library's undefined symbols.
	Definers map[string][]library.Definer `json:"definers,omitempty"`

	// Before and After have the kernel's messages with certain words, on either side of loading the drivers.
	Before Sample `json:"kernel_log_before,omitzero"`
	After  Sample `json:"kernel_log_after,omitzero"`

	// LostRegistrations are under their folder.
	LostRegistrations map[string][]packages.File `json:"lost_registrations,omitempty"`

	// Watches and Experiments are under the name of the driver that fails.
	Watches     map[string]Watch      `json:"watches,omitempty"`
	Experiments map[string]Experiment `json:"experiments,omitempty"`
	Reaches     map[string]host.Reach `json:"reaches,omitempty"`

	// Users are under the nodes' paths, with colons between them, and Tools has what each command printed.
	Users  map[string]host.Users  `json:"node_users,omitempty"`
	Memory map[string]host.Memory `json:"memory,omitempty"`
	Tools  map[string]string      `json:"tools,omitempty"`

	// Appeared has the nodes and kernel modules that came into being while the drivers ran.
	Appeared []string `json:"appeared,omitempty"`
	// DevicesWithout is under a driver's name and the variables that it was listed without, with blanks between them.
	DevicesWithout map[string]int `json:"devices_without,omitempty"`
	// Groups has those of the users of services.
	Groups map[string][]uint32 `json:"groups,omitempty"`

	Nodes       map[string]host.Node       `json:"nodes,omitempty"`
	WorkFolders map[string]host.WorkFolder `json:"workplaces,omitempty"`
	Registries  map[string]icd.Registry    `json:"registries,omitempty"`
	// Packaged has the installed package that owns each path, if any does.
	Packaged map[string]packages.File `json:"packaged,omitempty"`
	// Lost has the missing file of an installed package that a library's name should lead to, if there is one.
	Lost map[string]packages.File `json:"lost_libraries,omitempty"`
	// Installations are under the packages' names, with blanks between them.
	Installations map[string]host.Installation `json:"installations,omitempty"`
}

// Sample is those members of a larger set that match what was sought.
type Sample struct {
	Sought []string `json:"sought"`
	Found  []string `json:"found,omitempty"`
}

// Covers reports whether all of these were sought, so that not finding one means that it is absent.
func (s Sample) Covers(sought ...string) bool {
	return !slices.ContainsFunc(sought, func(one string) bool { return !slices.Contains(s.Sought, one) })
}

// With is the sample after one more search.
func (s Sample) With(sought, found []string) Sample {
	return Sample{union(s.Sought, sought), union(s.Found, found)}
}

func union(first, second []string) []string {
	all := slices.Clone(first)
	for _, text := range second {
		text = strings.ToValidUTF8(text, "\uFFFD")
		if !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return all
}

// Where lists what was found and fits.
func (s Sample) Where(fits func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(s.Found), func(text string) bool { return !fits(text) })
}

// CStrings lists the matches of a pattern, for a sample of a binary file's strings.
func (s Sample) CStrings(pattern *regexp.Regexp) (matches []string) {
	for _, text := range s.Found {
		if match := host.Trim(pattern.FindString(text + "\x00")); match != "" {
			matches = union(matches, []string{match})
		}
	}
	return matches
}
