package checks

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"cldoctor/probe"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
)

// Quote makes text one word of a shell command.
func Quote(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return shellescape.Quote(text)
	}
	// A terminal must not see such bytes raw, and bash's $'\xNN' does without them.
	var word strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&word, `\x%02x`, b)
		} else {
			word.WriteByte(b)
		}
	}
	return "$'" + word.String() + "'"
}

// Sudo is a command to run as root, with its arguments quoted.
func Sudo(command string, args ...string) string {
	return strings.Join(append([]string{"sudo", command}, Map(args, Quote)...), " ")
}

// Export is the command that sets a variable.
func Export(name, value string) string { return "export " + Quote(name) + "=" + Quote(value) }

// Unset is the command that removes variables.
func Unset(names ...string) string { return "unset " + strings.Join(Map(names, Quote), " ") }

// WriteLine is the command that makes line the whole of a file, which must hold nothing of value.
func WriteLine(path, line string) string {
	if strings.Contains(line, `\`) || strings.HasPrefix(line, "-") { // which echo would interpret
		return `printf '%s\n' ` + Quote(line) + " | " + Sudo("tee", path)
	}
	return "echo " + Quote(line) + " | " + Sudo("tee", path)
}

// Unused is stem and suffix, with a number between them if that is what it takes to name no existing file.
func (m *Machine) Unused(stem, suffix string) string {
	path := stem + suffix
	m.Optionally(func() {
		for n := 2; m.Exists(path); n++ {
			path = fmt.Sprint(stem, "-", n, suffix)
		}
	})
	return path
}

// Disable is the command that takes a registration out of use and keeps the file.
func (m *Machine) Disable(path string) string { return Sudo("mv", path, m.Unused(path, ".disabled")) }

// Rewrite is the commands that make a library's name the whole of an .icd file.
// What else it holds is kept aside, and so is a link, through which another file would be changed.
func (m *Machine) Rewrite(entry icd.Entry, library string) []string {
	write := WriteLine(entry.Source, library)
	if entry.Link == "" && strings.Trim(string(entry.Content), "\uFEFF \t\r\n\"'") == library {
		return []string{write}
	}
	return []string{Sudo("mv", entry.Source, m.Unused(entry.Source, ".bak")), write}
}

// Edit is the command that applies sed's scripts to a file, and keeps a copy of it.
func (m *Machine) Edit(path string, scripts ...string) string {
	words := []string{"-i" + strings.TrimPrefix(m.Unused(path, ".bak"), path)}
	for _, script := range scripts {
		words = append(words, "-e", script)
	}
	return Sudo("sed", append(words, path)...)
}

// Register is the commands that register a library where the loader in use will read it.
func (m *Machine) Register(library string) []string {
	folder := cmp.Or(m.Loader.Folder, icd.SystemFolder)
	if m.Loader.Variable != "" && m.Stat(m.Loader.Reads).Kind == host.Folder {
		folder = m.Loader.Reads
	}
	return m.RegisterIn(folder, library)
}

// RegisterIn is the commands that register a library in a folder, without overwriting anything.
func (m *Machine) RegisterIn(folder, library string) []string {
	name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(library), "lib"), ".")
	if kind := m.KindOfLibrary(library); kind != nil && kind.ICDFile != "" {
		name = strings.TrimSuffix(kind.ICDFile, ".icd")
	}
	path := m.Unused(filepath.Join(folder, name), ".icd")
	// A bare name survives upgrades and suits 32-bit programs too.
	base := filepath.Base(library)
	byVariable := strings.Contains(m.Host.Env["LD_LIBRARY_PATH"], filepath.Dir(m.Resolve(base)))
	if m.Resolve(base) != "" && !byVariable && m.Stat(m.Resolve(base)).Real == m.Stat(library).Real {
		library = base
	}
	if !m.Exists(folder) {
		return []string{Sudo("mkdir -p", folder), WriteLine(path, library)}
	}
	return []string{WriteLine(path, library)}
}

// UserWord is the user's name as a word of a command.
func (m *Machine) UserWord() string {
	if m.Host.User == "" {
		return `"$USER"`
	}
	return Quote(m.Host.User)
}

// Unregister is the commands that take a driver out of use.
func (m *Machine) Unregister(d *probe.Driver) []string {
	switch {
	case d.Direct:
		return nil
	case strings.Contains(d.Source, "/"):
		return []string{m.Disable(d.Source)}
	}
	return []string{Unset(d.Source)}
}
