package checktest

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Holder is a process that runs on the machine.
type Holder struct {
	PID  int
	Name string
	// Foreign means that it is another user's.
	Foreign bool
	// Node is one that it has open, and Info what the kernel says of that descriptor.
	Node, Info string
	// Resident is its share of the host's memory, in KiB.
	Resident int
}

// Start adds a process to /proc.
func (f *Fake) Start(p Holder) {
	folder, uid := fmt.Sprint("/proc/", p.PID), os.Getuid()
	if p.Foreign {
		uid++
	}
	f.Write(folder+"/comm", p.Name+"\n")
	f.Write(folder+"/status", fmt.Sprintf("Name:\t%s\nUid:\t%d\nVmRSS:\t%d kB\n", p.Name, uid, p.Resident))
	if p.Node != "" {
		f.Link(folder+"/fd/3", p.Node)
		f.Write(folder+"/fdinfo/3", p.Info)
	}
}

// AskTool looks in Tools.
func (f *Fake) AskTool(_ context.Context, command []string) string {
	for start, output := range f.Tools {
		if strings.HasPrefix(strings.Join(command, " "), start) {
			return output
		}
	}
	return ""
}
