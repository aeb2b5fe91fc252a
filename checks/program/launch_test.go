package program

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"cldoctor/probe/facts"
)

func TestTheSuggestedSizeBreaksNoLimit(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		dimensions := rapid.IntRange(1, 3).Draw(t, "dimensions")
		some := func(name string) []uint64 {
			return rapid.SliceOfN(rapid.Uint64Range(1, 5000), dimensions, dimensions).Draw(t, name)
		}
		launch := &facts.RefusedLaunch{
			Global: some("global"), Local: some("local"),
			DimensionLimits: some("limits"), DeviceLimit: 5000, KernelLimit: some("kernel")[0],
		}
		launch.Local = fittingSize(launch, launch.KernelLimit)
		if broken := brokenLimits(launch); broken != nil {
			t.Fatalf("%v: %v", launch.Local, broken)
		}
	})
}
