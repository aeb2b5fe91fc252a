package library

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/probe/host"
)

// forest is a tree with many libraries, of which only the last defines "needle".
func forest(t testing.TB, count int) *Linker {
	root := t.TempDir()
	build := func(name, source string) string {
		path := filepath.Join(root, "lib", name)
		script := `mkdir -p "${0%/*}" && echo "$1" | cc -shared -xc -o "$0" -`
		if output, err := exec.Command("sh", "-c", script, path, source).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return path
	}
	build("libz.so.1", "void needle(void) {}")
	build("libuser.so", "void needle(void); void big_needle(void) { needle(); }")
	hay := build("libhay.so", "void hay(void) {}")
	for i := range count {
		if err := os.Link(hay, fmt.Sprint(hay, ".", i)); err != nil {
			t.Fatal(err)
		}
	}
	arch, _ := ArchOf("", hay)
	return NewLinker(host.Root(root), arch, nil)
}

func TestDefinersAreNotMereUsers(t *testing.T) {
	got := forest(t, 3).Definers([]string{"needle", "nowhere"}, nil)
	if diff := cmp.Diff([]Definer{{"/lib/libz.so.1", 1}}, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkDefiners(b *testing.B) {
	for _, count := range []int{500, 5000} {
		linker := forest(b, count)
		b.Run(fmt.Sprint(count, "-libraries"), func(b *testing.B) {
			for b.Loop() {
				linker.Definers([]string{"needle"}, nil)
			}
		})
	}
}
