package facts

import (
	"slices"
	"strings"

	"cldoctor/probe/cl"
)

// Step is a kind of work that a veto can forbid.
type Step string

// The steps.
const (
	// TouchHardware is anything beyond asking a device who it is.
	TouchHardware Step = "hardware"
	// Launch is running kernels.
	Launch Step = "launch"
	// Compile is building from source.
	Compile Step = "compile"
)

// Veto forbids a step on the platforms whose name contains Platform. It goes by
// name so that it holds however the driver was reached.
type Veto struct {
	Platform string `json:"platform"`
	// Slot, if set, spares the devices that give another PCI address.
	Slot    string `json:"slot,omitempty"`
	Forbids Step   `json:"forbids"`
	Reason  string `json:"reason"`
	// Hidden means that a variable keeps programs from the device in Slot.
	Hidden bool `json:"hidden,omitempty"`
}

// Harmful reports whether a program's launch on the platform could do harm.
func (v Veto) Harmful() bool { return v.Forbids != Compile && !v.Hidden }

// Forbidden is the reason why step must not be taken on a device, or "". The
// device's properties are nil before it has been asked for them.
func Forbidden(vetoes []Veto, platform, device cl.Properties, step Step) string {
	i := slices.IndexFunc(vetoes, func(v Veto) bool {
		onPlatform := strings.Contains(platform.Name(), v.Platform)
		inSlot := v.Slot == "" || strings.HasSuffix(v.Slot, device.PCIAddress())
		coversStep := v.Forbids == step || v.Forbids == TouchHardware
		return onPlatform && inSlot && coversStep
	})
	if i < 0 {
		return ""
	}
	return vetoes[i].Reason
}
