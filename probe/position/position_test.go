package position

import (
	"os"
	"slices"
	"testing"

	"cldoctor/probe/host"
)

func TestAFullCgroupIsRefused(t *testing.T) {
	const slice = cgroupRoot + "/a.slice"
	for name, c := range map[string]struct {
		files map[string]string
		room  bool
	}{
		"no limit":      {map[string]string{"memory.max": "max", "pids.max": "max"}, true},
		"only cache":    {map[string]string{"memory.max": "1073741824", "memory.stat": "anon 4096\nfile 1073000000"}, true},
		"little memory": {map[string]string{"memory.max": "1073741824", "memory.stat": "anon 900000000\nfile 0"}, false},
		"few tasks":     {map[string]string{"pids.max": "100", "pids.current": "90"}, false},
	} {
		root := t.TempDir()
		if err := os.MkdirAll(root+slice, 0o755); err != nil {
			t.Fatal(err)
		}
		for file, text := range c.files {
			if err := os.WriteFile(root+slice+"/"+file, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if err := hasRoom(host.Root(root), slice+"/app.service"); (err == nil) != c.room {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestServiceKeys(t *testing.T) {
	const files = "# /lib/a.service\n[Unit]\nAfter=b\n[Service]\nExecStart=a \\\n --x=1\n;Nice=1\n User = a\n" +
		"[Install]\nAlias=c\n# /etc/a.service.d/x.conf\n[Service]\nUser=b\nPrivateTmp=yes\n"
	if got := serviceKeys(files); !slices.Equal(got, []string{"ExecStart", "PrivateTmp", "User"}) {
		t.Error(got)
	}
}
