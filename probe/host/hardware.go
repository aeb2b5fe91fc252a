package host

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Bus is how a piece of hardware was found.
type Bus string

// The buses.
const (
	PCI      Bus = "pci"
	Platform Bus = "platform"
	// Board is the root of the device tree: it stands for a GPU that has no device of its own.
	Board Bus = "board"
)

// Hardware is a PCI function or a device-tree node.
type Hardware struct {
	Bus     Bus    `json:"bus"`
	Address string `json:"address"`

	Vendor uint64 `json:"pci_vendor,omitempty"`
	Device uint64 `json:"pci_device,omitempty"`
	Class  uint64 `json:"pci_class,omitempty"`

	Compatible []string `json:"compatible,omitempty"`
	// Driver is the kernel driver that is bound, if any.
	Driver     string `json:"kernel_driver,omitempty"`
	RenderNode string `json:"render_node,omitempty"`
}

// Folder is the hardware's place in sysfs.
func (h Hardware) Folder() string { return "/sys/bus/" + string(h.Bus) + "/devices/" + h.Address }

// The top byte of a PCI class.
const (
	displayClass     = 0x03
	acceleratorClass = 0x12
)

// IsDisplay reports whether the PCI class is a display controller.
func (h Hardware) IsDisplay() bool { return h.Class>>16 == displayClass }

// Computes reports whether the PCI class is a display controller or an accelerator.
func (h Hardware) Computes() bool { return h.IsDisplay() || h.Class>>16 == acceleratorClass }

// Is reports whether a compatible entry matches one of the patterns.
func (h Hardware) Is(patterns ...string) bool {
	return slices.ContainsFunc(h.Compatible, func(entry string) bool { return Matches(entry, patterns...) })
}

// Matches reports whether name matches one of the shell patterns.
func Matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched
	})
}

func (h Hardware) String() string {
	identity := fmt.Sprintf("PCI %04x:%04x", h.Vendor, h.Device)
	if h.Bus != PCI {
		identity = strings.Join(h.Compatible, " ")
	}
	if h.Bus == Board {
		return "the device tree says " + identity
	}
	return fmt.Sprintf("%s (%s), kernel driver %s", h.Address, identity, cmp.Or(h.Driver, "none"))
}

// DeviceTree is the folder of the live device tree.
func (r Root) DeviceTree() string {
	if old := "/proc/device-tree"; r.Stat(old).Exists() {
		return old
	}
	return "/sys/firmware/devicetree/base"
}

// Hardware lists the hardware that wanted selects.
func (r Root) Hardware(wanted func(Hardware) bool) []Hardware {
	var found []Hardware
	keep := func(h Hardware) {
		if !wanted(h) {
			return
		}
		if link := r.Link(h.Folder() + "/driver"); link != "" {
			h.Driver = filepath.Base(link)
		}
		if nodes := r.Glob(h.Folder() + "/drm/renderD*"); len(nodes) > 0 {
			h.RenderNode = "/dev/dri/" + filepath.Base(nodes[0])
		}
		found = append(found, h)
	}
	if compatible := r.compatible(r.DeviceTree()); compatible != nil {
		keep(Hardware{Bus: Board, Address: "board", Compatible: compatible})
	}
	for _, bus := range []Bus{PCI, Platform} {
		addresses, _ := r.Names(Hardware{Bus: bus}.Folder())
		for _, address := range addresses {
			keep(r.identify(Hardware{Bus: bus, Address: address}))
		}
	}
	return found
}

func (r Root) identify(h Hardware) Hardware {
	if h.Bus == PCI {
		number := func(name string) uint64 {
			n, _ := strconv.ParseUint(r.Line(h.Folder()+"/"+name), 0, 32)
			return n
		}
		h.Vendor, h.Device, h.Class = number("vendor"), number("device"), number("class")
		return h
	}
	h.Compatible = r.compatible(h.Folder() + "/of_node")
	if h.Compatible == nil { // kernels before 4.1
		for line := range strings.Lines(r.Line(h.Folder() + "/uevent")) {
			if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); Matches(key, "OF_COMPATIBLE_[0-9]*") {
				h.Compatible = append(h.Compatible, value)
			}
		}
	}
	return h
}

func (r Root) compatible(node string) []string {
	if entries := r.Line(node + "/compatible"); entries != "" {
		return strings.Split(entries, "\x00")
	}
	return nil
}
