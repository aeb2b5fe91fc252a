package general_test

import (
	"encoding/json"
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

func noContext(status cl.Status) Behaviour {
	return Behaviour{Fails: map[string]facts.Outcome{"context": Refusal("clCreateContext", status, "")}}
}

func TestHeldDevices(t *testing.T) {
	const ownNode = "/dev/acme0"
	sole := []*checks.Vendor{new(*vendors[0])}
	sole[0].Support = func(*checks.Machine, host.Hardware) checks.Support {
		return checks.Support{Name: "Acme GPU", Nodes: []string{ownNode}}
	}
	held := func(b Behaviour, holder Holder) func(*Fake) {
		return with(b, func(f *Fake) {
			f.Node(ownNode, Open)
			f.Start(holder)
		})
	}
	busy := noContext(cl.DeviceNotAvailable)
	Run(t, sole, []Case{
		{
			Name: "a device that works is not looked at", Build: held(Behaviour{}, Holder{PID: 70, Name: "job", Node: ownNode}),
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				if result.Lookups.Users != nil {
					t.Error("the processes were searched")
				}
			},
		},
		{
			Name: "the user's own", Build: held(busy, Holder{PID: 70, Name: "job", Node: ownNode}),
			Want: []string{"device.held"}, Then: Mentions("device.held", "process 70 (job) has /dev/acme0 open", "-p 70"),
		},
		{
			Name: "another user's", Build: held(busy, Holder{PID: 70, Name: "secret", Node: ownNode, Foreign: true}),
			Want: []string{"device.held"},
			Then: func(t *testing.T, _ *Fake, result *checks.Result) {
				if all, _ := json.Marshal(result); strings.Contains(string(all), "secret") {
					t.Error("the report names the program")
				}
			},
		},
		{
			Name: "a display server", Build: held(busy, Holder{PID: 70, Name: "Xorg", Node: ownNode}),
			Want: []string{"context.failed"},
		},
		{
			Name: "a node that all share", Build: held(busy, Holder{PID: 70, Name: "firefox", Node: node}),
			Want: []string{"context.failed", "device.held?"},
		},
		{
			Name: "an error that does not speak of use", Want: []string{"context.failed"},
			Build: held(noContext(cl.OutOfHostMemory), Holder{PID: 70, Name: "job", Node: ownNode}),
		},
	})
}

func TestHostMemory(t *testing.T) {
	const ample = "MemTotal: 8000000 kB\nMemAvailable: 6000000 kB\n"
	processor := func(files map[string]string) func(*Fake) {
		return func(f *Fake) {
			f.Install("cpu", "/usr/lib/libcpu.so", Driver{Properties: OnProcessor, Does: Always(noContext(cl.OutOfHostMemory))})
			f.Start(Holder{PID: 70, Name: "hog", Resident: 7000000})
			for path, text := range files {
				f.Write(path, text)
			}
		}
	}
	limited := func(cache string) func(*Fake) {
		return processor(map[string]string{
			"/proc/meminfo": ample, "/proc/self/cgroup": "0::/job/step\n",
			"/sys/fs/cgroup/job/memory.max": "1000000000\n", "/sys/fs/cgroup/job/memory.current": "990000000\n",
			"/sys/fs/cgroup/job/memory.stat": "anon 1\nfile " + cache + "\n", "/sys/fs/cgroup/job/step/memory.max": "max\n",
		})
	}
	Run(t, vendors, []Case{
		{Name: "enough", Build: processor(map[string]string{"/proc/meminfo": ample}), Want: []string{"context.failed"}},
		{
			Name: "full", Build: processor(map[string]string{"/proc/meminfo": "MemTotal: 8000000 kB\nMemAvailable: 9000 kB\n"}),
			Want: []string{"device.memory-full"}, Then: Mentions("device.memory-full", "process 70 (hog) holds 6.7 GiB"),
		},
		{
			Name: "a kernel that does not tell", Want: []string{"context.failed"},
			Build: processor(map[string]string{"/proc/meminfo": "MemTotal: 8000000 kB\nMemFree: 9000 kB\n"}),
		},
		{Name: "a job's limit", Build: limited("0"), Want: []string{"device.memory-full"}},
		{Name: "a job's limit, filled by the page cache", Build: limited("800000000"), Want: []string{"context.failed"}},
		{
			Name: "a board's contiguous memory", Want: []string{"context.failed", "device.memory-full?"},
			Build: func(f *Fake) {
				f.Board("Zeta board", "zeta,board")
				f.Install("zeta", "/usr/lib/libz9.so", zeta(noContext(cl.OutOfResources)))
				f.Write("/proc/meminfo", ample+"CmaTotal: 65536 kB\nCmaFree: 120 kB\n")
			},
		},
	})
}
