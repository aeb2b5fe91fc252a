package checktest

import (
	"crypto/md5"
	"fmt"
	"os"
	"strings"
)

// Package records files, links and folders, as they are now, as those of an installed Debian package.
func (f *Fake) Package(name string, paths ...string) {
	var sums strings.Builder
	for _, path := range paths {
		info, err := os.Lstat(f.root + path)
		f.must(err)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(f.root + path)
			f.must(err)
			fmt.Fprintf(&sums, "%x  %s\n", md5.Sum(data), path[1:])
		}
	}
	f.Write("/var/lib/dpkg/info/"+name+".list", strings.Join(paths, "\n")+"\n")
	f.Write("/var/lib/dpkg/info/"+name+".md5sums", sums.String())
}
