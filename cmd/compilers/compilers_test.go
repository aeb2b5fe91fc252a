// Package compilers_test runs check on Debian 13's real drivers, with no GPU.
// `make compiler-test` builds what it needs.
package compilers_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/probe/battery"
	"cldoctor/probe/facts"
	"cldoctor/report"
)

var tools = flag.String("tools", "", "the `folder` that holds trees/ and fixtures/")

// machine is a tree, and what enter.sh adds to it.
type machine struct {
	tree string
	// setup are variables for enter.sh, and env those for cldoctor.
	setup, env []string
	// flags are those of check.
	flags []string
}

func (m machine) check(t *testing.T) *report.Report {
	if *tools == "" {
		t.Skip("make compiler-test runs this")
	}
	t.Parallel()
	tree := filepath.Join(*tools, "trees", m.tree)
	fixtures := filepath.Join(*tools, "fixtures", m.tree)
	words := []string{"-Urm", "testdata/enter.sh", tree, fixtures}
	command := exec.Command("unshare", slices.Concat(words, m.env, []string{"/opt/cldoctor", "check", "--json"}, m.flags)...)
	command.Env, command.Stderr = append(os.Environ(), m.setup...), os.Stderr
	output, _ := command.Output() // the report has the verdict
	r, err := report.Read(bytes.NewReader(output))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func device(t *testing.T, r *report.Report, name string) facts.Device {
	d, found := checks.First(r.Listed(), func(d facts.Device) bool { return strings.Contains(d.Name(), name) })
	if !found {
		t.Fatalf("there is no %s: %+v", name, r.Findings)
	}
	return d
}

func rocm(setup ...string) machine {
	return machine{tree: "rocm", setup: setup, env: []string{"LD_PRELOAD=/opt/kfd.so", "HSA_ENABLE_SDMA=0"}}
}

func (m machine) with(variable string) machine {
	m.env = append(m.env, variable)
	return m
}

// rusticl drives the GPU of one of Mesa's shims, which the variable chooses.
func rusticl(tree, driver, shim, gpu string) machine {
	return machine{tree: tree, env: []string{
		"QEMU_CPU=cortex-a72", "OCL_ICD_VENDORS=rusticl.icd", "RUSTICL_ENABLE=" + driver, gpu,
		"LD_PRELOAD=/opt/fences.so:lib" + shim + "_noop_drm_shim.so",
	}}
}

// These drivers compute nothing, so wrong values are the one failure to expect.
func TestTheWholeBatteryCompilesAndLaunches(t *testing.T) {
	for name, m := range map[string]machine{
		"gfx1030":   rocm("RADEON=100300"),
		"navi21":    rusticl("amd64", "radeonsi", "amdgpu", "AMDGPU_GPU_ID=navi21"),
		"Mali-T860": rusticl("arm64", "panfrost", "panfrost", "PAN_GPU_ID=860"),
		"Mali-G52":  rusticl("arm64", "panfrost", "panfrost", "PAN_GPU_ID=7212"),
		"V3D 4.2":   rusticl("arm64", "v3d", "v3d", "V3D_GPU_ID=42"),
	} {
		t.Run(name, func(t *testing.T) {
			m.flags = []string{"--only", strings.Join(battery.Probes(), ",")} // and no search for a cause
			d := device(t, m.check(t), name)
			for _, c := range battery.Cases(d.Properties) {
				o := d.Outcome(c.Probe)
				wrongValues := o.Result == facts.Failed && o.Call == "" && strings.Contains(o.Detail, "values are wrong")
				// Repeat builds nothing, and is tried only after right values.
				if c.Unsupported == "" && c.Probe != battery.Repeat && o.Result != facts.Passed && !wrongValues {
					t.Errorf("%s: %+v", c.Name, o)
				}
			}
		})
	}
}

func TestDriversOnTheProcessorWork(t *testing.T) {
	for name, env := range map[string][]string{
		"cpu-":     {"OCL_ICD_VENDORS=pocl.icd"},
		"llvmpipe": {"OCL_ICD_VENDORS=rusticl.icd", "RUSTICL_ENABLE=llvmpipe"},
	} {
		t.Run(name, func(t *testing.T) {
			r := machine{tree: "amd64", env: env}.check(t)
			d := device(t, r, name)
			// Mesa 25.0's llvmpipe really fails an image that is written beside other work.
			failures := checks.Filter(d.Failures(), func(o facts.Outcome) bool {
				return name != "llvmpipe" || o.Probe != facts.Combined
			})
			if !r.Verdict.OK || !d.RunsKernels() || len(failures) > 0 {
				t.Errorf("%s\n%+v", r.Verdict.Summary, failures)
			}
		})
	}
}

func TestRealFaultsAreNamed(t *testing.T) {
	for id, m := range map[string]machine{
		"amd.clang-headers":        rocm("RADEON=100300", "HIDE=/usr/lib/llvm-17/lib/clang"),
		"driver.folder":            rocm("RADEON=100300").with("TMPDIR=/opt/cldoctor/tmp"),
		"amd.unsupported-target":   rocm("RADEON=120001"),
		"library.executable-stack": {tree: "amd64", env: []string{"OCL_ICD_VENDORS=/opt/execstack.so"}},
	} {
		t.Run(id, func(t *testing.T) {
			r := m.check(t)
			isExpected := func(f checks.Finding) bool { return f.ID == id && f.Severity != checks.Info }
			if !slices.ContainsFunc(r.Findings, isExpected) {
				t.Errorf("%+v", r.Findings)
			}
		})
	}
}
