package position

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cldoctor/probe/host"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups lists the folders of those cgroups of a process that can deny devices, and that cldoctor is not in.
func (p running) cgroups() (folders []string, err error) {
	theirs, _ := p.read("cgroup") // a kernel may have none
	ours, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(theirs) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		var hierarchy string
		switch {
		case slices.Contains(slices.Collect(strings.Lines(string(ours))), line):
			continue
		case controllers == "devices":
			hierarchy = cgroupRoot + "/devices"
		case controllers == "" && host.Root("").Stat(cgroupRoot+"/unified").Exists():
			hierarchy = cgroupRoot + "/unified"
		case controllers == "" && host.Root("").Stat(cgroupRoot+"/cgroup.controllers").Exists():
			hierarchy = cgroupRoot
		default:
			continue
		}
		folder := filepath.Join(hierarchy, path)
		if err := hasRoom("", folder); err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// hasRoom refuses a cgroup in which a check could use up what the application needs.
func hasRoom(root host.Root, folder string) error {
	const neededMemory, neededTasks = 512 << 20, 64
	for ; host.Within(folder, cgroupRoot); folder = filepath.Dir(folder) {
		lacks := func(limit, used string, needed uint64) bool {
			most, unlimited := strconv.ParseUint(root.Line(folder+"/"+limit), 10, 64)
			taken, _ := strconv.ParseUint(used, 10, 64)
			return unlimited == nil && most < taken+needed
		}
		// The rest of memory.current is mostly cache, which gives way.
		anonymous, _, _ := strings.Cut(strings.TrimPrefix(root.Line(folder+"/memory.stat"), "anon "), "\n")
		if lacks("memory.max", anonymous, neededMemory) || lacks("pids.max", root.Line(folder+"/pids.current"), neededTasks) {
			return fmt.Errorf("%s has less than %d MiB or %d tasks to spare, so a check there could harm the application",
				folder, neededMemory>>20, neededTasks)
		}
	}
	return nil
}

// join moves a process into cgroups, as the first to be killed if they run out of memory.
func join(folders []string, pid int) error {
	if len(folders) > 0 {
		_ = os.WriteFile(fmt.Sprint("/proc/", pid, "/oom_score_adj"), []byte("1000"), 0) // only a precaution
	}
	for _, folder := range folders {
		if err := os.WriteFile(folder+"/cgroup.procs", []byte(strconv.Itoa(pid)), 0); err != nil {
			return fmt.Errorf("cannot join its cgroup: %w", err)
		}
	}
	return nil
}
