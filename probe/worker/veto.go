package worker

import (
	"slices"
	"strings"

	"cldoctor/probe/cl"
)

// Step is a kind of work that a veto can forbid.
type Step string

// The steps.
const (
	// Hardware is anything beyond asking a device who it is.
	Hardware Step = "hardware"
	// Launch is running kernels.
	Launch Step = "launch"
	// Compile is building from source.
	Compile Step = "compile"
)

// Veto forbids a step on the platforms whose name contains Platform. It goes by
// name so that it holds however the driver was reached.
type Veto struct {
	Platform string `json:"platform"`
	Forbids  Step   `json:"forbids"`
	Reason   string `json:"reason"`
}

// Forbidden is the reason why step must not be taken on a platform, or "".
func Forbidden(vetoes []Veto, platform cl.Properties, step Step) string {
	i := slices.IndexFunc(vetoes, func(v Veto) bool {
		return (v.Forbids == step || v.Forbids == Hardware) && strings.Contains(platform.Name(), v.Platform)
	})
	if i < 0 {
		return ""
	}
	return vetoes[i].Reason
}
