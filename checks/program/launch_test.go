package program

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"cldoctor/probe/trace"
)

func TestTheSuggestedSizeBreaksNoRule(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		dimensions := rapid.IntRange(1, 3).Draw(t, "dimensions")
		some := func(name string) []uint64 {
			return rapid.SliceOfN(rapid.Uint64Range(1, 5000), dimensions, dimensions).Draw(t, name)
		}
		launch := &trace.Launch{Global: some("global"), Local: some("local"), DimensionLimits: some("limits"), DeviceLimit: 5000, KernelLimit: some("kernel")[0]}
		if launch.Local = fittingSize(launch, launch.KernelLimit); brokenRules(launch) != nil {
			t.Fatalf("%v: %v", launch.Local, brokenRules(launch))
		}
	})
}
