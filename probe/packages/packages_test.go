package packages

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cldoctor/probe/host"
)

// whole is what every packaged file held.
const whole = "\x7fELF whole"

var (
	md5Sum    = fmt.Sprintf("%x", md5.Sum([]byte(whole)))
	sha256Sum = fmt.Sprintf("%x", sha256.Sum256([]byte(whole)))
)

// tree makes files, and links of the texts that start with "->". Its /lib is /usr/lib.
func tree(t *testing.T, files map[string]string) host.Root {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	files["/lib"] = "->usr/lib"
	files["/usr/lib/good"], files["/usr/lib/cut"] = whole, whole[:5]
	files["/usr/lib/flipped"], files["/etc/edited"] = strings.ToUpper(whole), "edited"
	for path, text := range files {
		err := os.MkdirAll(filepath.Dir(root+path), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, root+path))
		} else {
			err = errors.Join(err, os.WriteFile(root+path, []byte(text), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return host.Root(root)
}

// expect takes "PACKAGE STATE" for each path, and the file's own path after that if it is another.
func expect(t *testing.T, root host.Root, want map[string]string) {
	t.Helper()
	var paths []string
	for path := range want {
		paths = append(paths, path)
	}
	for path, file := range Look(t.Context(), root, paths) {
		got := strings.TrimSpace(fmt.Sprint(file.Package, " ", file.State, " ", strings.TrimPrefix(file.Path, path)))
		if got != want[path] {
			t.Errorf("%s is %q, want %q", path, got, want[path])
		}
	}
}

// usual adds the answers that every manager must give.
func usual(more map[string]string) map[string]string {
	more["/usr/lib/good"], more["/usr/lib/gone"], more["/usr/lib/other"] = "demo intact", "demo missing", ""
	more["/usr/lib/cut"], more["/usr/lib/flipped"], more["/etc/edited"] = "demo altered", "demo altered", "demo unverified"
	return more
}

var usualFiles = []string{"usr/lib/good", "usr/lib/cut", "usr/lib/flipped", "usr/lib/gone", "etc/edited"}

func each(format string, paths ...string) string {
	var text strings.Builder
	for _, path := range append(paths, usualFiles...) {
		fmt.Fprintf(&text, format, path)
	}
	return text.String()
}

func TestDpkg(t *testing.T) {
	const info = "/var/lib/dpkg/info/"
	summed := []string{"lib/merged", "usr/bin/tool", "usr/share/doc/a/README", "usr/share/doc/a/copyright", "var/lib/state"}
	root := tree(t, map[string]string{
		info + "demo:amd64.list":      each("/%s\n", append(summed, "usr/lib", "usr/lib/link", "etc/dropped", "etc/lost")...),
		info + "demo:amd64.md5sums":   each(md5Sum+"  %s\n", summed...),
		info + "demo:amd64.conffiles": "/etc/edited\n/etc/lost\n",
		info + "wrapper:i386.list":    "/usr/bin/tool\n",
		info + "removed.list":         "/etc/left\n",
		"/var/lib/dpkg/status":        "Package: removed\nStatus: deinstall ok config-files\n\n",
		"/var/lib/dpkg/arch":          "amd64\ni386\n",
		"/var/lib/dpkg/diversions":    "/usr/bin/tool\n/usr/bin/tool.real\nwrapper\n",
		"/etc/dpkg/dpkg.cfg.d/small":  "path-exclude /usr/share/doc/*\npath-include=/usr/share/doc/*/copyright\n",

		"/usr/lib/merged": whole, "/usr/bin/tool": "a script", "/usr/bin/tool.real": whole, "/etc/left": "",
		"/usr/lib/choice": "->/etc/alternatives/choice", "/etc/alternatives/choice": "->/lib/good",
		"/usr/lib/dangling": "->gone", "/usr/lib/loop": "->loop",
	})
	expect(t, root, usual(map[string]string{
		"/usr/lib/merged":            "demo intact",
		"/lib/../lib/good":           "demo intact /usr/lib/good",
		"/lib/choice":                "demo intact /usr/lib/good",
		"/usr/lib/dangling":          "demo missing /usr/lib/gone",
		"/usr/lib/link/include/a.h":  "demo missing /usr/lib/link",
		"/usr/lib/other/../good":     "",
		"/usr/lib/loop":              "",
		"usr/lib/good":               "",
		"/usr/lib":                   "demo unverified",
		"/usr/bin/tool":              "wrapper:i386 unverified",
		"/usr/bin/tool.real":         "demo intact",
		"/usr/share/doc/a/README":    "demo unverified",
		"/usr/share/doc/a/copyright": "demo missing",
		"/var/lib/state":             "demo unverified",
		"/etc/lost":                  "demo missing",
		"/etc/dropped":               "demo unverified",
		"/etc/left":                  "",
	}))
}

func TestConda(t *testing.T) {
	record := func(name string, paths map[string]string) string {
		var files, details []string
		for path, installed := range paths {
			files = append(files, `"`+path+`"`)
			details = append(details, fmt.Sprintf(
				`{"_path": %q, "path_type": "hardlink", "sha256": %q, "sha256_in_prefix": %q, "size_in_bytes": %d}`,
				path, sha256Sum, installed, len(whole)))
		}
		return fmt.Sprintf(`{"name": %q, "files": [%s], "paths_data": {"paths": [%s]}}`,
			name, strings.Join(files, ","), strings.Join(details, ","))
	}
	rewritten := fmt.Sprintf("%x", sha256.Sum256([]byte("/env")))
	root := tree(t, map[string]string{
		"/env[1]/conda-meta/demo-1-0.json": record("demo", map[string]string{
			"good": sha256Sum, "flipped": sha256Sum, "gone": sha256Sum, "shared": sha256Sum,
			"text": rewritten, "moved-text": rewritten, "moved-program": rewritten, "cut-program": rewritten,
		}),
		"/env[1]/conda-meta/later-1-0.json": record("later", map[string]string{"shared": rewritten}),
		"/env[1]/conda-meta/broken.json":    "{",

		"/env[1]/good": whole, "/env[1]/flipped": strings.ToUpper(whole), "/env[1]/shared": "/env", "/env[1]/text": "/env",
		"/env[1]/moved-text": "/elsewhere", "/env[1]/moved-program": strings.ToUpper(whole), "/env[1]/cut-program": whole[:5],
	})
	expect(t, root, map[string]string{
		"/env[1]/good": "demo intact", "/env[1]/flipped": "demo altered", "/env[1]/gone": "demo missing",
		"/env[1]/shared": "later intact", "/env[1]/text": "demo intact", "/env[1]/moved-text": "demo unverified",
		"/env[1]/moved-program": "demo unverified", "/env[1]/cut-program": "demo altered", "/env[1]/other": "",
	})
	want := File{Conda, "demo", "/env[1]", "/env[1]/cut-program", Altered, 5, int64(len(whole))}
	if got := Look(t.Context(), root, []string{want.Path})[want.Path]; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPacman(t *testing.T) {
	var mtree bytes.Buffer
	packer := gzip.NewWriter(&mtree)
	_, _ = packer.Write([]byte(each("./%s time=1.0 size=10 sha256digest="+sha256Sum+"\n", `usr/lib/a\040b`)))
	_ = packer.Close()
	const folder = "/var/lib/pacman/local/demo-1:2.0-1/"
	files := each("%s\n", "%FILES%", "usr/lib/", "usr/lib/a b", "usr/share/doc/README", "usr/share/doc/kept")
	root := tree(t, map[string]string{
		folder + "files": files + "\n%BACKUP%\netc/edited\t" + md5Sum + "\n", folder + "mtree": mtree.String(),
		"/etc/pacman.conf": "[options]\nNoExtract  = usr/share/doc/* !usr/share/doc/kept\n", "/usr/lib/a b": whole,
	})
	expect(t, root, usual(map[string]string{
		"/usr/lib/a b": "demo intact", "/usr/share/doc/README": "demo unverified", "/usr/share/doc/kept": "demo missing",
	}))
}

func TestAPK(t *testing.T) {
	older, newer := sha1.Sum([]byte(whole)), sha256.Sum256([]byte(whole))
	for flags, sum := range map[string][]byte{"": older[:], "f:S\n": newer[:len(older)]} {
		database := "P:demo\nV:1-r0\n" + flags
		for _, path := range usualFiles {
			database += fmt.Sprintf("F:%s\nR:%s\na:0:0:755\nZ:Q1%s\n",
				filepath.Dir(path), filepath.Base(path), base64.StdEncoding.EncodeToString(sum))
		}
		expect(t, tree(t, map[string]string{"/usr/lib/apk/db/installed": database}), usual(map[string]string{}))
	}
}

func TestRPMListing(t *testing.T) {
	root := tree(t, map[string]string{})
	for fields, want := range map[string]State{
		"10 0 4294967295 0 =" + sha256Sum + "\t/lib/good":    Intact,
		"10 0 4294967295 0 =" + md5Sum + "\t/lib/flipped":    Altered,
		"10 0 4294967295 0 =" + sha256Sum + "\t/lib/gone":    Missing,
		"10 1 4294967295 0 =" + sha256Sum + "\t/etc/edited":  Unverified,
		"10 2 4294967295 2 =" + sha256Sum + "\t/lib/gone":    Unverified, // under --excludedocs
		"10 0 4294967292 0 =" + sha256Sum + "\t/usr/lib/cut": Unverified, // %verify(not md5 size)
		"0 64 4294967256 0 =\t/lib/gone":                     Unverified, // %ghost
	} {
		_, path, _ := strings.Cut(fields, "\t")
		claims := rpmClaims(newSearch(root, []string{path}), "demo "+fields+"\n")
		if len(claims) != 1 || verify(root, claims).State != want {
			t.Errorf("%q gives %+v, want it %s", fields, claims, want)
		}
	}
}
