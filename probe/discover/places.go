package discover

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// place is a folder, and how many levels below it are searched too.
type place struct {
	folder string
	depth  int
	// resolved is where it leads, if that is known without asking.
	resolved string
}

// deep reaches /opt/intel/oneapi/compiler/2023.2.0/linux/lib/x64, and shallow PREFIX/lib/vendor/current.
const deep, shallow = 8, 2

// installRoots is where installers, board images and Android put software.
var installRoots = []string{
	"/opt", "/usr/local", "/usr/lib*", "/lib*", "/etc/OpenCL", "/usr/etc/OpenCL", "/usr/share/OpenCL",
	"/vendor/lib*", "/system/vendor/lib*", "/odm/lib*", "/system/lib*", "/run/opengl-driver/*", "/.singularity.d/libs",
}

// homePrefixes are the installation prefixes that people have in their homes.
var homePrefixes = []string{
	".local", "*conda*", "*mamba*", "miniforge*", ".conda/envs/*", "*conda*/envs/*", "*mamba*/envs/*", "miniforge*/envs/*",
}

// notPrefixes are variables whose folders hold whatever a person works on.
var notPrefixes = []string{"HOME", "PWD", "OLDPWD", "TMP*", "TEMP*", "XDG_*", "*CACHE*"}

// barren are the names of folders that hold no installed driver: documents, caches, other
// systems' files, stubs, and the private libraries of a language's packages.
var barren = []string{
	".*", "include", "doc", "docs", "man", "locale", "fonts", "icons", "firmware", "modules", "debug", "stubs",
	"pkgs", "conda-meta", "sysroot*", "gconv", "node_modules", "site-packages", "dist-packages", "python[23]*", "perl*",
	"go", "go-*", "testdata", "jvm",
}

func isBarren(folder string) bool {
	return host.Matches(filepath.Base(folder), barren...) || host.Matches(folder, "/usr/local/*bin")
}

// places lists where to search. folders are those of the linker and of the vendors.
func places(root host.Root, env map[string]string, folders []string) (all []place) {
	for _, pattern := range installRoots {
		for _, folder := range root.Glob(pattern) {
			all = append(all, place{folder: folder, depth: deep})
		}
	}
	for _, folder := range folders {
		all = append(all, place{folder: folder, depth: shallow})
	}
	for _, prefix := range slices.Concat(inVariables(env), inHome(root, env["HOME"])) {
		all = append(all, place{folder: prefix, depth: 0})
		for _, below := range []string{"lib", "lib64", "etc/OpenCL"} {
			all = append(all, place{folder: filepath.Join(prefix, below), depth: shallow})
		}
	}
	return all
}

// inVariables lists the folders that variables name, such as an SDK's root.
// PREFIX/bin and its vendors folder stand for PREFIX.
func inVariables(env map[string]string) (prefixes []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if host.Matches(name, notPrefixes...) {
			continue
		}
		for _, element := range filepath.SplitList(env[name]) {
			if filepath.IsAbs(element) {
				prefix, _, _ := strings.Cut(filepath.Clean(element), "/etc/OpenCL")
				prefixes = append(prefixes, strings.TrimSuffix(prefix, "/bin"))
			}
		}
	}
	return prefixes
}

func inHome(root host.Root, home string) (prefixes []string) {
	if !filepath.IsAbs(home) {
		return nil
	}
	for _, pattern := range homePrefixes {
		prefixes = append(prefixes, root.Glob(filepath.Join(home, pattern))...)
	}
	for line := range strings.Lines(root.Line(filepath.Join(home, ".conda/environments.txt"))) {
		prefixes = append(prefixes, strings.TrimSpace(line))
	}
	return prefixes
}
