package program

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

// libraryHeaders matches the headers of the C, POSIX and C++ libraries, and those for OpenCL's host side.
const libraryHeaders = `(?:assert|complex|ctype|dirent|dlfcn|endian|errno|fcntl|features|fenv|float|inttypes|iso646|` +
	`limits|locale|malloc|math|memory|omp|pthread|setjmp|signal|std(?:align|arg|atomic|bool|def|int|io|lib|noreturn)|` +
	`strings?|tgmath|threads|time|uchar|unistd|wchar|wctype)\.h|(?:sys|bits|gnu)/[\w+./-]+|(?:Open)?CL/\w+\.h(?:pp)?|` +
	`c(?:assert|complex|ctype|errno|fenv|float|inttypes|limits|math|std(?:arg|bool|def|int|io|lib)|string|time)|` +
	`algorithm|any|array|atomic|bit|bitset|chrono|complex|concepts|deque|exception|filesystem|format|functional|future|` +
	`initializer_list|iomanip|ios|(?:i|o|io|f|s)stream|iterator|limits|list|memory|mutex|new|numbers|numeric|optional|` +
	`queue|random|ranges|regex|span|stack|stdexcept|string(?:_view)?|thread|tuple|type_traits|typeinfo|` +
	`(?:unordered_)?(?:map|set)|utility|valarray|variant|vector`

var (
	libraryHeader = regexp.MustCompile(`^(?:` + libraryHeaders + `)$`)
	// inLibrary is such a header where the system keeps it. Some compilers look there, and then fail inside it.
	inLibrary = regexp.MustCompile(`^/usr/include/(?:[\w-]+-linux-\w+/|c\+\+/[\d.]+/)?(` + libraryHeaders + `)$`)
	// compilersOwn is a file that comes with a compiler: its headers, and its library of built-in functions.
	compilersOwn = regexp.MustCompile(
		`(?:^|/)opencl-c[\d.]*(?:-[\w.-]+)?\.h$|/(?:lib\d*|share)/(?:clang|clc|pocl)/|\.(?:bc|pch|pcm|rtl|spv)$`)
)

// lacksOwnFile is the finding for a file that the compiler needs, and that the person never asked for.
func (b build) lacksOwnFile(m *checks.Machine) (f checks.Finding, found bool) {
	name := buildlog.Unopened(b.complaint())
	isOwn := compilersOwn.MatchString(name) || compilersOwn.MatchString(b.firstError().File)
	if name == "" || !isOwn || b.pointsAtSource() || b.optionsMention(name) {
		return f, false
	}
	f = compilerFile.Found("the compiler cannot read %s, which is a file of its own", name)
	if !filepath.IsAbs(name) {
		return f.FixBy(checks.FindPackage(name)), true
	}
	var access facts.Access
	known := m.Known(func() { access = m.Access(name) })
	switch access.Error {
	case host.Denied:
		return unreadable(f, name, access), true
	case host.NotFound:
		return f.Seenf("%s does not exist", name).FixBy(checks.FindPackage(name)), true
	}
	return f.FixBy(checks.Reinstall(name)), !known // a file that opens is not the cause
}

func (b build) optionsMention(name string) bool {
	return strings.Contains(b.options, filepath.Base(name))
}

func unreadable(f checks.Finding, path string, access facts.Access) checks.Finding {
	f = f.Seenf("%s has the mode %s, and belongs to user %d", access.Path, access.Mode, access.Owner)
	if access.Path != path { // the folder can be someone's home
		return f.Fix("This user may not enter that folder. Have its owner open it, or copy the file out of it.")
	}
	return f.Fix("Let this user read it.", checks.MakeReadable{path})
}

// lacksHeader is the finding for an #include that fails. It looks for the file on the machine.
func (b build) lacksHeader(m *checks.Machine) (f checks.Finding, found bool) {
	first := b.firstError()
	if match := inLibrary.FindStringSubmatch(first.File); match != nil {
		return noLibrary(match[1]), true
	}
	name := buildlog.Unopened(b.complaint())
	if name == "" || !b.pointsAtSource() {
		if compilersOwn.MatchString(name) {
			return f, false
		}
		// In a log of any kind these words are only hints. From an OpenCL compiler they are certain.
		said := func(message checks.Message) bool { return strings.Contains(b.complaint(), message.Text) }
		return sourceInclude.Finding(), slices.ContainsFunc(sourceInclude.Messages, said)
	}

	f, located := sourceInclude.Finding(), false
	// A name that the line does not spell can be the value of a -D, which must stay out of the facts.
	canSearch := b.rebuilds.Folder != "" && strings.Contains(first.Text, filepath.Base(name))
	isLibrary := libraryHeader.MatchString(name)
	mayBeOwn := !isLibrary || strings.Contains(first.Text, `"`+name+`"`)
	if canSearch && mayBeOwn {
		known := m.Known(func() { f, located = b.locate(m, name) })
		if !known {
			f, located = sourceInclude.Finding(), false
		}
	}
	if isLibrary && !located {
		return noLibrary(name), true
	}
	return f, true
}

func noLibrary(header string) checks.Finding {
	return sourceLibrary.Found("the kernel includes %s, and OpenCL C has no C or C++ library", header)
}

// searched lists the folders that the compiler was told of.
func (b build) searched() (folders []string) {
	includer := ""
	if file := b.firstError().File; file != "" {
		includer = filepath.Dir(file)
	}
	named := checks.Map(buildlog.SplitOptions(b.options), buildlog.IncludeFolder)
	for _, folder := range append(named, includer, b.rebuilds.Beside) {
		if folder != "" {
			folders = appendNew(folders, b.absolute(folder))
		}
	}
	return folders
}

func (b build) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(b.rebuilds.Folder, path)
}

// locate is the finding for a header, from what is on the machine. located means that the file was found.
func (b build) locate(m *checks.Machine, name string) (f checks.Finding, located bool) {
	f = sourceInclude.Found("the included file %s is not found", name)
	home := cmp.Or(b.rebuilds.Beside, b.rebuilds.Folder)
	searched := b.searched()
	for _, folder := range appendNew(slices.Clone(searched), b.rebuilds.Folder) {
		path := filepath.Join(folder, name)
		if filepath.IsAbs(name) {
			path = name
		}
		switch access := m.Access(path); {
		case access.Error == host.Denied:
			return unreadable(f.Titled("the included file %s cannot be read", path), path, access), true
		case access.Error == "" && slices.Contains(searched, folder):
			f = f.Seenf("%s is there, so the compiler did not take that folder from the options", path)
			return f.Fix(dropQuotes + " " + noBlanks), true
		}
	}

	var copies []string
	around := appendNew(slices.Clone(searched), home)
	if parent := filepath.Dir(home); filepath.Dir(parent) != "/" { // what is beside a user's home is not theirs
		around = appendNew(around, filepath.Join(parent, "include"))
	}
	for _, folder := range around {
		copies = appendNew(copies, m.Namesakes(folder, filepath.Base(name))...)
	}
	if len(copies) > 0 {
		return pointTo(f, name, copies), true
	}
	for _, folder := range searched {
		if m.Stat(folder).Error == host.NotFound {
			f = f.Seenf("the folder %s does not exist", folder)
		}
	}
	f = f.Seenf("no file of that name was found in or below %s", checks.Some(appendNew(searched, home), 4))
	return f.Fix("Find the file, and give its folder with -I in the build options, as an absolute path.",
		checks.Manual("find ~ /opt /usr -iname %s", filepath.Base(name))), false
}

// pointTo says how to get from a name in an #include to a file like it.
func pointTo(f checks.Finding, name string, copies []string) checks.Finding {
	suffix := "/" + filepath.Clean(name)
	if path, found := checks.First(copies, func(path string) bool { return strings.HasSuffix(path, suffix) }); found {
		folder := cmp.Or(strings.TrimSuffix(path, suffix), "/")
		f = f.Seen("there is " + checks.Some(copies, 3)).Fix("Add this to the build options: -I " + folder)
		if strings.Contains(folder, " ") {
			f = f.Advise("(" + noBlanks + ")")
		}
		return f
	}
	for _, path := range copies {
		if end := path[max(0, len(path)-len(suffix)):]; strings.EqualFold(end, suffix) {
			f = f.Seenf("there is %s, whose name differs in letter case", path)
			return f.Fix("Linux tells capitals from small letters. In the #include, write: " + end[1:])
		}
	}
	f = f.Seen("there is " + checks.Some(copies, 3))
	return f.Fix("If that is the file, correct its path in the #include, or give its folder with -I.")
}
