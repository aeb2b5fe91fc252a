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
	piece := rapid.SampledFrom([]string{
		"a", " ", "'", `"`, `\`, "$(id)", "`id`", "\n", "\x1b[2J", "\xff", "é", "*", "~", "!", ";",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), "")
		quoted := Quote(text)
		shell := exec.Command("bash", "-c", "printf %s "+quoted)
		shell.Env = []string{"LC_ALL=C"}
		got, err := shell.Output()
		printable := utf8.ValidString(quoted) && !strings.ContainsFunc(quoted, unicode.IsControl)
		if err != nil || string(got) != text || !printable {
			t.Fatalf("%s gives %q, %v", quoted, got, err)
		}
	})
}
