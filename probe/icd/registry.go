package icd

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cldoctor/probe/host"
	"cldoctor/probe/library"
)

// Registry is what one loader finds under one environment.
type Registry struct {
	// Reads is the folder or file that it looks in, and Variable what chose that.
	Reads      string     `json:"reads,omitempty"`
	Variable   string     `json:"variable,omitempty"`
	ReadsError host.Errno `json:"reads_error,omitempty"`
	// NeedsSlash means that it finds nothing because Reads does not end in one.
	NeedsSlash bool    `json:"needs_slash,omitempty"`
	Entries    []Entry `json:"entries,omitempty"`
}

// Entry is a file in a vendors folder, or a library that a variable names.
type Entry struct {
	// Source is the file's path or the variable's name.
	Source  string    `json:"source"`
	File    host.File `json:"file,omitzero"`
	Link    string    `json:"link,omitempty"`
	Content Raw       `json:"content,omitempty"`
	// Ignored means that the loader passes the file over for its name.
	Ignored bool `json:"ignored,omitempty"`

	// Name is what the loader hands to dlopen, and Library the file that this finds.
	Name    Raw            `json:"name,omitempty"`
	Library string         `json:"library,omitempty"`
	Real    string         `json:"real,omitempty"`
	Defect  library.Defect `json:"defect,omitempty"`
	// IsLoader means that Library is a loader and no driver.
	IsLoader bool `json:"is_loader,omitempty"`
}

// Raw is text whose every byte matters. JSON holds it with Go's escapes.
type Raw string

// MarshalText escapes what is invisible.
func (r Raw) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(r))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText undoes MarshalText.
func (r *Raw) UnmarshalText(text []byte) error {
	raw, err := strconv.Unquote(`"` + string(text) + `"`)
	*r = Raw(raw)
	return err
}

// InFile reports whether the entry is a file and not a variable.
func (e Entry) InFile() bool { return strings.Contains(e.Source, "/") }

// Read fills in the loader's registry.
func (l Loader) Read(root host.Root, linker *library.Linker, env map[string]string) Loader {
	if !l.LoadsDrivers() {
		return l
	}
	r := reader{l, root, linker}
	r.Registry = Registry{Reads: l.Folder}
	vendors, chosen := env["OCL_ICD_VENDORS"]
	if l.Family == OclICD {
		chosen = vendors != ""
		if folder := env["OPENCL_VENDOR_PATH"]; folder != "" {
			r.Reads, r.Variable = folder, "OPENCL_VENDOR_PATH"
		}
	}
	if l.ReadsFilenames {
		for name := range strings.SplitSeq(env["OCL_ICD_FILENAMES"], ":") {
			if name != "" {
				r.add(Entry{Source: "OCL_ICD_FILENAMES", Name: Raw(name)})
			}
		}
	}
	usual := r.Reads
	if chosen {
		r.Reads, r.Variable = vendors, "OCL_ICD_VENDORS"
	}
	isFolder := root.Stat(r.Reads).Kind == host.Folder
	// ocl-icd also takes one .icd file, or one library, in place of a folder.
	namesOne := chosen && l.Family == OclICD && !isFolder
	switch {
	case namesOne && strings.HasSuffix(vendors, ".icd"):
		if inUsual := filepath.Join(usual, vendors); !strings.Contains(vendors, "/") && root.Stat(inUsual).Exists() {
			r.Reads = inUsual
		}
		r.ReadsError = root.Stat(r.Reads).Error
		if r.ReadsError == "" {
			r.readFile(r.Reads)
		}
	case namesOne:
		if _, defect := linker.Resolve(vendors, l.Path); defect == library.Absent {
			r.ReadsError = host.NotFound
		} else {
			r.add(Entry{Source: r.Variable, Name: Raw(vendors)})
		}
	case chosen && l.Family == OldKhronos && isFolder && !strings.HasSuffix(vendors, "/"):
		r.NeedsSlash = true
	default:
		r.ReadsError = r.readFolder(r.Reads, l.Family == OclICD && l.isConda(root))
	}
	return r.Loader
}

type reader struct {
	Loader
	root   host.Root
	linker *library.Linker
}

func (r *reader) readFolder(folder string, descend bool) host.Errno {
	names, err := r.root.Names(folder)
	for _, name := range names {
		if path := filepath.Join(folder, name); descend && r.root.Stat(path).Kind == host.Folder {
			r.readFolder(path, false)
		} else {
			r.readFile(path)
		}
	}
	return host.ErrnoOf(err)
}

func (r *reader) readFile(path string) {
	const longestPath = 4096
	if !strings.Contains(path, "/") {
		path = "./" + path
	}
	name := filepath.Base(path)
	entry := Entry{
		Source: path, File: r.root.Stat(path), Link: r.root.Link(path),
		Ignored: !strings.HasSuffix(name, ".icd") || (name == ".icd" && r.Family == OclICD),
	}
	// A variable can point at any folder, whose other files are none of our business.
	if entry.Ignored && !strings.Contains(strings.ToLower(name), "icd") && r.Variable != "" {
		return
	}
	if entry.File.Kind == host.Regular {
		data, err := r.root.Bytes(path)
		entry.Content, entry.File.Error = Raw(data[:min(len(data), longestPath)]), host.ErrnoOf(err)
		entry.Name = NameIn(entry.Content, r.Family)
	}
	r.add(entry)
}

// NameIn is what a loader takes from a file: ocl-icd its first line, the others
// all of it. Both drop one final newline and nothing else.
func NameIn(content Raw, family Family) Raw {
	name := strings.TrimSuffix(string(content), "\n")
	if family == OclICD {
		name, _, _ = strings.Cut(name, "\n")
	}
	name, _, _ = strings.Cut(name, "\x00")
	return Raw(name)
}

func (r *reader) add(entry Entry) {
	if entry.Name != "" {
		entry.Library, entry.Defect = r.linker.Resolve(string(entry.Name), r.Path)
		if entry.Library != "" {
			entry.Real = r.root.Real(entry.Library)
		}
		named := entry.Defect == "" && strings.HasPrefix(filepath.Base(entry.Real), "libOpenCL.so")
		entry.IsLoader = named && Identify(r.root, entry.Library).LoadsDrivers()
	}
	r.Entries = append(r.Entries, entry)
}

// Drivers lists the entries that name a library, each library once.
func (r Registry) Drivers() []Entry {
	var drivers []Entry
	seen := map[string]bool{}
	for _, entry := range r.Entries {
		if entry.Ignored || entry.IsLoader || entry.Name == "" || entry.Malformed() {
			continue
		}
		if file := cmp.Or(entry.Real, string(entry.Name)); !seen[file] {
			seen[file] = true
			drivers = append(drivers, entry)
		}
	}
	return drivers
}

// Hangs reports whether an entry makes this loader wait or recurse forever.
func (l Loader) Hangs(entry Entry) bool {
	switch {
	case entry.Ignored:
		return false
	case l.Family == OclICD:
		return entry.File.Kind == host.FIFO
	}
	empty := entry.File.Kind == host.Regular && entry.File.Error == "" && entry.Name == ""
	return empty || (entry.IsLoader && entry.Real == l.Real)
}

// Malformed reports whether stray bytes keep the name from finding a library.
func (e Entry) Malformed() bool {
	return e.InFile() && e.Name != Raw(e.Meant()) && (e.Name == "" || e.Defect == library.Absent)
}

// Names are those that the file's author had in mind: its lines that are
// neither blank nor a comment, without the bytes and quotes around them.
func (e Entry) Names() (names []string) {
	const most = 8 // a file with more is no list of drivers
	if strings.HasPrefix(string(e.Content), elf.ELFMAG) {
		return []string{e.File.Real} // a link to the library in place of its name
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(e.Content))
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.Trim(line, " \t\x00\"'\u00A0")
		if line != "" && !strings.HasPrefix(line, "#") && len(names) < most {
			names = append(names, line)
		}
	}
	return names
}

// Meant is the first of them, or "".
func (e Entry) Meant() string { return cmp.Or(e.Names()...) }
