package require_test

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/checks/checktest"
	"cldoctor/checks/require"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

func processor(f *checktest.Fake) {
	driver := checktest.Driver{Platform: "Host", Device: "Processor", Properties: checktest.OnProcessor}
	f.Install("cpu", "/usr/lib/libcpu.so", driver)
}

// gpu installs a driver for the card in a slot, and a working processor beside it.
func gpu(name, slot string, does checktest.Behaviour) func(*checktest.Fake) {
	return func(f *checktest.Fake) {
		processor(f)
		f.Install(name, "/usr/lib/lib"+name+".so", checktest.Driver{
			Platform: name, Device: name + " GPU", Does: checktest.Always(does),
			Properties: cl.Properties{
				"CL_DEVICE_VENDOR":              cl.Value(`"Acme Ltd"`),
				"CL_DEVICE_GLOBAL_MEM_SIZE":     cl.Value(`2147483648`),
				"CL_DEVICE_MAX_WORK_GROUP_SIZE": cl.Value(`256`),
				"CL_DEVICE_PCI_BUS_INFO_KHR":    cl.Value(`"0000:` + slot + `:00.0"`),
			},
		})
	}
}

func both(a, b func(*checktest.Fake)) func(*checktest.Fake) {
	return func(f *checktest.Fake) {
		a(f)
		b(f)
	}
}

var (
	working = gpu("good", "01", checktest.Behaviour{})
	failing = gpu("bad", "02", checktest.Behaviour{Fails: map[string]facts.Outcome{"": checktest.WrongValues}})
)

const fault = "kernel.wrong-result"

func requiring(terms string) checks.Request { return checks.Request{Require: strings.Fields(terms)} }

// foldedUnderFault demands that the requirement follows from the failing GPU's fault, and names that GPU.
func foldedUnderFault(t *testing.T, _ *checktest.Fake, result *checks.Result) {
	for _, c := range checktest.Find(t, result, fault).Consequences {
		if c.ID == require.UnmetID && slices.Contains(c.Evidence, "closest is bad GPU, which lacks:") {
			return
		}
	}
	t.Errorf("got %+v", result.Findings)
}

func TestRequire(t *testing.T) {
	cases := []checktest.Case{
		{Name: "no terms", Build: processor},
		{
			Name: "all terms are met", Build: working,
			Request: requiring("type=gpu vendor=acme name=good opencl=1.2 fp64 extension=cl_khr_fp64 memory=2GiB"),
		},
		{
			Name: "no GPU", Build: processor, Request: requiring("type=gpu"),
			Want: []string{require.UnmetID},
			Then: checktest.Mentions(require.UnmetID, "closest is Processor", "type=gpu: its type is cpu"),
		},
		{
			Name: "one device must meet all", Build: working, Request: requiring("type=cpu vendor=acme"),
			Want: []string{require.UnmetID},
		},
		{
			Name: "two cards", Build: both(working, gpu("other", "03", checktest.Behaviour{})),
			Request: requiring("type=gpu devices=2"),
		},
		{
			Name: "two drivers for one card", Build: both(working, gpu("other", "01", checktest.Behaviour{})),
			Request: requiring("type=gpu devices=2"),
			Want:    []string{require.UnmetID},
			Then:    checktest.Mentions(require.UnmetID, "only 1 can be used"),
		},
		{
			Name: "the GPU fails", Build: failing, Request: requiring("type=gpu"),
			Want: []string{fault}, Then: foldedUnderFault,
		},
		{
			Name: "the GPU fails before its limit is measured", Build: failing,
			Request: requiring("type=gpu work-group=256"),
			Want:    []string{fault}, Then: foldedUnderFault,
		},
		{
			Name: "the second GPU fails", Build: both(working, failing), Request: requiring("type=gpu devices=2"),
			Want: []string{fault}, Then: foldedUnderFault,
		},
		{
			Name: "the GPU fails, and is too small as well", Build: failing, Request: requiring("type=gpu memory=4GiB"),
			Want: []string{fault, require.UnmetID},
			Then: checktest.Mentions(require.UnmetID, "closest is bad GPU", "it has 2.0 GiB", "has not run kernels"),
		},
		{
			Name: "the GPU fails, and one is too few", Build: failing, Request: requiring("type=gpu devices=2"),
			Want: []string{fault, require.UnmetID},
		},
	}
	for _, term := range strings.Fields("vendor=acm name=bad opencl=2 fp16 images extension=cl_khr_fp memory=3GiB") {
		cases = append(cases, checktest.Case{
			Name: "it misses " + term, Build: working, Request: requiring(term),
			Want: []string{require.UnmetID}, Then: checktest.Mentions(require.UnmetID, term+": "),
		})
	}
	checktest.Run(t, nil, cases)
}

func TestParse(t *testing.T) {
	if _, err := require.Parse(strings.Split(require.Terms, ",")); err != nil {
		t.Errorf("the examples are refused: %v", err)
	}
	for term, want := range map[string]string{
		"tpye=gpu":      "the terms are type=gpu, ",
		"type":          "the terms are",
		"fp64=yes":      "the terms are",
		"type=gup":      "the types are gpu, cpu",
		"opencl=1.3":    "the versions are 1.0, 1.1, 1.2, 2.0",
		"memory=much":   "a size looks like",
		"devices=0":     "a whole number above 0",
		"work-group=-1": "a whole number above 0",
	} {
		if _, err := require.Parse([]string{term}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", term, err, want)
		}
	}
}

func TestOnlyWorkGroupNeedsAMeasurement(t *testing.T) {
	for term, want := range map[string]bool{"Work-Group = 64": true, "name=work-group": false} {
		if r, err := require.Parse([]string{term}); err != nil || r.Measures() != want {
			t.Errorf("%q: got %v, %v", term, r.Measures(), err)
		}
	}
}
