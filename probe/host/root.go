// Package host reads a machine's files: its system, user, hardware and kernel log.
package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// Root is the folder that stands for a machine's /, or "" for this machine.
// All paths going in and out are as that machine would write them.
type Root string

// locate gives the path to open. Inside a tree, absolute links stay inside it.
func (r Root) locate(path string) string {
	if r == "" {
		return path
	}
	located, _ := securejoin.SecureJoin(string(r), path) // "" names no file
	return located
}

// Real is path with its links resolved, or path itself if it leads nowhere.
func (r Root) Real(path string) string {
	resolved, err := filepath.EvalSymlinks(r.locate(path))
	if err != nil {
		return path
	}
	return filepath.Join("/", strings.TrimPrefix(absolute(resolved), string(r)))
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // fails only in a deleted folder, where nothing is found
	return full
}

// Link is where a symbolic link points, or "".
func (r Root) Link(path string) string {
	folder, name := filepath.Split(path)
	target, _ := os.Readlink(filepath.Join(r.locate(folder), name))
	return target
}

// Open opens a regular file, and never waits on a FIFO or touches a device.
func (r Root) Open(path string) (*os.File, error) {
	located := r.locate(path)
	info, err := os.Stat(located)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, syscall.EISDIR
	case !info.Mode().IsRegular():
		return nil, syscall.EINVAL
	}
	return os.Open(located)
}

// maxText is far above any configuration or sysfs file.
const maxText = 256 << 10

// Bytes reads the start of a regular file.
func (r Root) Bytes(path string) ([]byte, error) {
	file, err := r.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxText))
}

// Line is a small file's text without the blanks and NULs around it, or "".
func (r Root) Line(path string) string {
	data, _ := r.Bytes(path)
	return Trim(string(data))
}

// Trim removes the blanks and NULs around a sysfs or device-tree value.
func Trim(text string) string {
	return strings.Trim(strings.ToValidUTF8(text, "\uFFFD"), " \t\r\n\x00")
}

// Names lists a folder in order.
func (r Root) Names(folder string) ([]string, error) {
	entries, err := os.ReadDir(r.locate(folder))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Glob lists the paths that match an absolute pattern.
func (r Root) Glob(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		if r.Stat(pattern).Exists() || r.Link(pattern) != "" {
			return []string{pattern}
		}
		return nil
	}
	var paths []string
	folders, last := filepath.Dir(pattern), filepath.Base(pattern)
	for _, folder := range r.Glob(folders) {
		names, _ := r.Names(folder)
		for _, name := range names {
			if matched, _ := filepath.Match(last, name); matched {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	return paths
}

// Errno is a system error by its name, such as EACCES; "" is none.
type Errno string

// The errors that tell causes apart.
const (
	NotFound     Errno = "ENOENT"
	Denied       Errno = "EACCES"
	NotPermitted Errno = "EPERM"
)

// ErrnoOf names the system error in err.
func ErrnoOf(err error) Errno {
	if err == nil {
		return ""
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = syscall.EIO
	}
	return Errno(unix.ErrnoName(errno))
}

// Words is the error's name with what it means.
func (e Errno) Words() string {
	const beyondLast = 134
	for number := range syscall.Errno(beyondLast) {
		if unix.ErrnoName(number) == string(e) {
			return string(e) + " (" + number.Error() + ")"
		}
	}
	return string(e)
}

// Kind is the type of a file.
type Kind string

// The kinds.
const (
	Regular Kind = "file"
	Folder  Kind = "folder"
	FIFO    Kind = "fifo"
	Special Kind = "special"
)

// File is what is known of a path. Its Kind is "" if there is nothing there.
type File struct {
	Kind  Kind  `json:"kind,omitempty"`
	Error Errno `json:"error,omitempty"`
	// Real is where the path leads.
	Real string `json:"real,omitempty"`
	// Text is the contents, if they were read.
	Text string `json:"text,omitempty"`
}

// Exists reports whether something is there.
func (f File) Exists() bool { return f.Kind != "" }

// Line is the text without the blanks and NULs around it.
func (f File) Line() string { return Trim(f.Text) }

// Stat looks at a path without opening it.
func (r Root) Stat(path string) File {
	info, err := os.Stat(r.locate(path))
	if err != nil {
		return File{Error: ErrnoOf(err)}
	}
	file := File{Kind: Special, Real: r.Real(path)}
	switch info.Mode().Type() {
	case 0:
		file.Kind = Regular
	case fs.ModeDir:
		file.Kind = Folder
	case fs.ModeNamedPipe:
		file.Kind = FIFO
	}
	return file
}

// Read is Stat with the text of a regular file.
func (r Root) Read(path string) File {
	file := r.Stat(path)
	if file.Kind == Regular {
		data, err := r.Bytes(path)
		file.Text, file.Error = strings.ToValidUTF8(string(data), "\uFFFD"), ErrnoOf(err)
	}
	return file
}
