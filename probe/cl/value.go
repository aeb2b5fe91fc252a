package cl

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Value is a property as typed JSON: a string, number or boolean, or a list of
// numbers, of flag names or of Versioned.
type Value = json.RawMessage

// Versioned is an entry of a *_WITH_VERSION list.
type Versioned struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Properties holds values under their CL_* names. A getter gives the zero value
// for a property that is absent.
type Properties map[string]Value

func as[T any](value Value) (T, bool) {
	var typed T
	err := json.Unmarshal(value, &typed)
	return typed, err == nil
}

func get[T any](p Properties, name string) T {
	typed, _ := as[T](p[name])
	return typed
}

// Text gets a string.
func (p Properties) Text(name string) string { return get[string](p, name) }

// Number gets a number.
func (p Properties) Number(name string) uint64 { return get[uint64](p, name) }

// Numbers gets a list of numbers.
func (p Properties) Numbers(name string) []uint64 { return get[[]uint64](p, name) }

// Bool gets a boolean.
func (p Properties) Bool(name string) bool { return get[bool](p, name) }

// Denies reports whether a boolean was answered, and is false.
func (p Properties) Denies(name string) bool {
	yes, answered := as[bool](p[name])
	return answered && !yes
}

// Flags gets the names of a bit field's set bits.
func (p Properties) Flags(name string) []string { return get[[]string](p, name) }

// either gets a string that both platforms and devices have.
func (p Properties) either(suffix string) string {
	return p.Text("CL_DEVICE_"+suffix) + p.Text("CL_PLATFORM_"+suffix)
}

// Name is the name of the platform or device.
func (p Properties) Name() string { return p.either("NAME") }

// Vendor is the vendor of the platform or device.
func (p Properties) Vendor() string { return p.either("VENDOR") }

// Version is the OpenCL version of the platform or device.
func (p Properties) Version() Version { return ParseVersion(p.either("VERSION")) }

// CVersions lists the versions of OpenCL C that the device compiles.
func (p Properties) CVersions() []Version {
	newest := ParseVersion(p.Text("CL_DEVICE_OPENCL_C_VERSION"))
	versions := slices.DeleteFunc([]Version{10, 11, 12, 20}, func(v Version) bool { return v > newest })
	for _, entry := range get[[]Versioned](p, "CL_DEVICE_OPENCL_C_ALL_VERSIONS") {
		versions = append(versions, ParseVersion(entry.Version))
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// TakesSPIRV reports whether a device builds programs from SPIR-V.
func (p Properties) TakesSPIRV() bool {
	return strings.Contains(p.Text("CL_DEVICE_IL_VERSION"), "SPIR-V")
}

// Embedded reports whether the profile is the embedded one.
func (p Properties) Embedded() bool { return p.either("PROFILE") == "EMBEDDED_PROFILE" }

// Has reports whether any of the extensions is advertised.
func (p Properties) Has(extensions ...string) bool {
	return slices.ContainsFunc(strings.Fields(p.either("EXTENSIONS")), func(e string) bool {
		return slices.Contains(extensions, e)
	})
}

// DeviceType is a kind of device, as people type it.
type DeviceType string

// The device types.
const (
	GPU         DeviceType = "gpu"
	CPU         DeviceType = "cpu"
	Accelerator DeviceType = "accelerator"
	Custom      DeviceType = "custom"
	// Simulator claims to be a GPU and a CPU at once, and is neither.
	Simulator DeviceType = "simulator"
)

// DeviceTypes lists them all.
var DeviceTypes = []DeviceType{GPU, CPU, Accelerator, Custom, Simulator}

// Type is the device's kind, or "" if it did not say.
func (p Properties) Type() DeviceType {
	flags := p.Flags("CL_DEVICE_TYPE")
	is := func(t DeviceType) bool { return slices.Contains(flags, "CL_DEVICE_TYPE_"+strings.ToUpper(string(t))) }
	if is(GPU) && is(CPU) {
		return Simulator
	}
	if i := slices.IndexFunc(DeviceTypes, is); i >= 0 {
		return DeviceTypes[i]
	}
	return ""
}

// Unavailable reports whether the device says that it cannot be used. A healthy
// FPGA says so too, until the process that asks has a context on it.
func (p Properties) Unavailable() bool {
	return p.Denies("CL_DEVICE_AVAILABLE") && p.Type() != Accelerator
}

// OnHost reports whether the device runs on the host's processor.
func (p Properties) OnHost() bool { return p.Type() == CPU || p.Type() == Simulator }

// PCIAddress is the device's address as sysfs writes it, or "". AMD's query has
// no domain, so its address starts with the bus.
func (p Properties) PCIAddress() string {
	if address := p.Text("CL_DEVICE_PCI_BUS_INFO_KHR"); address != "" {
		return address
	}
	if _, ok := p["CL_DEVICE_PCI_BUS_ID_NV"]; ok {
		domain, bus := p.Number("CL_DEVICE_PCI_DOMAIN_ID_NV"), p.Number("CL_DEVICE_PCI_BUS_ID_NV")
		slot := p.Number("CL_DEVICE_PCI_SLOT_ID_NV") // the device, and in the low three bits the function
		return pciAddress(domain, bus, slot>>3, slot&0b111)
	}
	return p.Text("CL_DEVICE_TOPOLOGY_AMD")
}

func pciAddress(domain, bus, device, function uint64) string {
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}

// Version is an OpenCL version as major*10 + minor, or 0 if unknown.
type Version int

var versionPattern = regexp.MustCompile(`(\d)\.(\d)`)

// ParseVersion finds the first version in text such as "OpenCL 1.2 pocl".
func ParseVersion(text string) Version {
	digits := versionPattern.FindStringSubmatch(text)
	if digits == nil {
		return 0
	}
	version, _ := strconv.Atoi(digits[1] + digits[2])
	return Version(version)
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/10, v%10) }
