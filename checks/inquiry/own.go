package inquiry

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// owns reports whether a path lies in the driver's own folder, or bears its name.
func (q *inquiry) owns(path string) bool {
	home := q.Getenv("HOME")
	inHome := host.Within(path, home) && home != "/"
	bearsName := q.stem() != "" && strings.Contains(strings.ToLower(path), q.stem()) && !inHome
	return bearsName || host.Within(path, q.prefix())
}

// stem is what the driver's file is called after, such as acme for libAcmeOpenCL.so, or "".
func (q *inquiry) stem() string {
	const shortest = 4
	stem, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(filepath.Base(q.driver.File())), "lib"), ".")
	for _, common := range []string{"64", "icd", "opencl", "cl", "rt"} {
		if rest := strings.Trim(strings.TrimSuffix(strings.TrimPrefix(stem, common), common), "-_"); len(rest) >= shortest {
			stem = rest
		}
	}
	if len(stem) < shortest || stem == "opencl" {
		return ""
	}
	return stem
}

// prefix is the folder that the driver was installed into with all its parts, or "" if that is the system's.
func (q *inquiry) prefix() string {
	file := q.driver.File()
	q.Known(func() { file = cmp.Or(q.Stat(file).Real, file) })
	folder := filepath.Dir(file)
	for strings.HasPrefix(filepath.Base(folder), "lib") || strings.Contains(filepath.Base(folder), "-linux-") {
		folder = filepath.Dir(folder)
	}
	if slices.Contains([]string{"/", "/usr", "/usr/local", "/opt", "/vendor", q.Getenv("HOME")}, folder) {
		return ""
	}
	return folder
}
