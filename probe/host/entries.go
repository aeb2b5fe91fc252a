package host

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Entries lists a folder in order, with each entry's type. It reads only the start of a huge one.
func (r Root) Entries(folder string) []fs.DirEntry {
	const most = 20000
	file, err := os.OpenFile(r.locate(folder), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(most) // what was read before an error still counts
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}
