package shell

import (
	"flag"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestAShellReadsQuotedTextBackUnchanged(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	piece := rapid.SampledFrom([]string{"a", " ", "'", `"`, `\`, "$(id)", "`id`", "\n", "\x1b[2J", "\xff", "é", "*", "~", "!", ";"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), "")
		shell := exec.Command("bash", "-c", "printf %s "+Quote(text))
		shell.Env = []string{"LC_ALL=C"}
		if got, err := shell.Output(); err != nil || string(got) != text || strings.ContainsFunc(Quote(text), unicode.IsControl) || !utf8.ValidString(Quote(text)) {
			t.Fatalf("%s gives %q, %v", Quote(text), got, err)
		}
	})
}
