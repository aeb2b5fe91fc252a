package trace

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"cldoctor/probe/crash"
	"cldoctor/probe/host"
)

// A release build puts the compiled library into this folder before it is embedded.
//
//go:embed shim
var shimFiles embed.FS

// The sibling calls that -O2 makes are what keeps RTLD_NEXT right in bind.c.
// Binding at once spares the crash handler the linker's use of a stack that can be small.
const shimFlags = "-O2 -shared -fPIC -funwind-tables -Wl,-Bsymbolic,-z,now -ldl -lpthread"

const shimName = "cldoctor-trace.so"

// installShim puts the recording library into folder.
func installShim(folder string) (string, error) {
	library, err := shimFiles.ReadFile("shim/prebuilt.so")
	if err != nil {
		library, err = cachedShim(folder)
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, shimName), record(folder).publish(shimName, library)
}

// cachedShim compiles the library once for each version of its source.
func cachedShim(scratch string) ([]byte, error) {
	own, _ := fs.Sub(shimFiles, "shim")
	sources := []fs.FS{own, crash.Handler}
	digest := fnv.New128a() // crypto would add 32 MiB to the address space of every worker
	for _, files := range sources {
		names, _ := fs.Glob(files, "*")
		for _, name := range names {
			source, _ := fs.ReadFile(files, name) // embedded files can always be read
			digest.Write(source)
		}
	}
	version := digest.Sum(nil)

	// One file, which starts with its version, so that upgrades grow no cache.
	home, err := os.UserCacheDir()
	folder := filepath.Join(home, "cldoctor")
	cache := filepath.Join(folder, "trace-"+runtime.GOARCH)
	usable := err == nil && !host.Borrowed(home)
	if usable {
		err := os.MkdirAll(folder, 0o700)
		usable = err == nil && host.Private(folder)
	}
	if saved, _ := os.ReadFile(cache); usable && bytes.HasPrefix(saved, version) {
		return saved[len(version):], nil
	}
	library, err := compileShim(sources, filepath.Join(scratch, "build"))
	if err == nil && usable {
		// If this fails, the library is compiled again next time.
		_ = renameio.WriteFile(cache, append(version, library...), 0o600, renameio.WithTempDir(folder))
	}
	return library, err
}

func compileShim(sources []fs.FS, folder string) ([]byte, error) {
	for _, files := range sources {
		if err := os.CopyFS(folder, files); err != nil {
			return nil, err
		}
	}
	cc := cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc")
	files, _ := fs.Glob(os.DirFS(folder), "*.c")
	words := slices.Concat(strings.Fields(cc), []string{"-o", "shim.so"}, files, strings.Fields(shimFlags))
	compiler := exec.Command(words[0], words[1:]...)
	compiler.Dir = folder
	compiler.Env = append(os.Environ(), "TMPDIR="+folder)
	if output, err := compiler.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("this build of cldoctor needs a C compiler the first time it runs a program; "+
			"install gcc, or use a release archive: %w\n%s", err, output)
	}
	return os.ReadFile(filepath.Join(folder, "shim.so"))
}
