package vc4

import (
	"strings"
	"testing"

	"cldoctor/checks"
)

func overlaysIn(board, text string) string {
	files := map[string]string{
		"/boot/config.txt": text,
		"/boot/extra.txt":  "dtoverlay=vc4-kms-v3d\ninclude config.txt\n[none]\n",
	}
	settings := parseConfig("/boot/config.txt", board, func(path string) string { return files[path] })
	return strings.Join(checks.Map(kmsOverlays(settings), setting.String), "; ")
}

func TestConfigIsReadAsTheFirmwareReadsIt(t *testing.T) {
	const (
		pi3   = "Raspberry Pi 3 Model B Plus Rev 1.3"
		zero2 = "Raspberry Pi Zero 2 W Rev 1.0"
		kms   = "dtoverlay=vc4-kms-v3d"
	)
	for _, c := range []struct{ board, text, want string }{
		{pi3, kms, "/boot/config.txt:1  " + kms},
		{pi3, "\uFEFF\r\n  " + kms + ",cma-64 # why\r\n", "/boot/config.txt:2  " + kms + ",cma-64"},
		{pi3, "#" + kms, ""},
		{pi3, kms + "x", ""},
		{pi3, strings.Repeat(" ", 90) + kms, ""},
		{pi3, "[pi4]\n" + kms, ""},
		{pi3, "[pi4]\n[PI3+]\n" + kms, "/boot/config.txt:3  " + kms},
		{pi3, "[none]\n[pi3]\n" + kms, ""},
		{pi3, "[none]\n[all]\n" + kms, "/boot/config.txt:3  " + kms},
		{pi3, "[gpio4=1]\n" + kms, "/boot/config.txt:2  " + kms + " (under a filter that may not apply)"},
		{zero2, "[pi3]\n" + kms, ""},
		{zero2, "[pi0]\n" + kms, "/boot/config.txt:2  " + kms},
		{pi3, "include extra.txt\n" + kms, "/boot/extra.txt:1  " + kms},
		{pi3, "[pi4]\ninclude extra.txt", ""},
		{"", "[pi5]\n" + kms, ""},
	} {
		if got := overlaysIn(c.board, c.text); got != c.want {
			t.Errorf("%q on %q: got %q, want %q", c.text, c.board, got, c.want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("[pi3]\r\ndtoverlay=vc4-kms-v3d\ninclude ../a.txt\n[all]\ngpu_mem=16")
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		for _, s := range parseConfig("/boot/config.txt", "Raspberry Pi 3", func(string) string { return text }) {
			if !strings.Contains(lines[s.line-1], s.value) || !strings.HasPrefix(s.file, "/boot") {
				t.Errorf("%v is not where a remedy would edit it", s)
			}
		}
	})
}
