package require

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// test says whether a device meets a term, and what it has in that respect.
type test func(m *checks.Machine, d facts.Device) (met bool, has string)

// Terms is every term, with an example of its value.
const Terms = "type=gpu, vendor=amd, name=TEXT, opencl=1.2, fp64, fp16, images, " +
	"extension=cl_khr_x, memory=2GiB, work-group=256, devices=2"

// features are the terms that take no value.
var features = map[string]func(cl.Properties) bool{
	"fp64":   func(p cl.Properties) bool { return p.Has("cl_khr_fp64") },
	"fp16":   func(p cl.Properties) bool { return p.Has("cl_khr_fp16") },
	"images": func(p cl.Properties) bool { return p.Bool("CL_DEVICE_IMAGE_SUPPORT") },
}

// parsers read the values of the other terms.
var parsers = map[string]func(value string) (test, error){
	"type": typeTest, "vendor": vendorTest, "name": nameTest, "opencl": versionTest,
	"extension": extensionTest, "memory": memoryTest, "work-group": workGroupTest,
}

func parseTerm(key, value string, hasValue bool) (test, error) {
	if offered, known := features[key]; known && !hasValue {
		return func(_ *checks.Machine, d facts.Device) (bool, string) {
			return offered(d.Properties), "it has none"
		}, nil
	}
	if parse, known := parsers[key]; known && value != "" {
		return parse(value)
	}
	return nil, errors.New("the terms are " + Terms)
}

func typeTest(value string) (test, error) {
	if !slices.Contains(cl.DeviceTypes, cl.DeviceType(value)) {
		names := checks.Map(cl.DeviceTypes, func(t cl.DeviceType) string { return string(t) })
		return nil, errors.New("the types are " + strings.Join(names, ", "))
	}
	return func(m *checks.Machine, d facts.Device) (bool, string) {
		actual := string(m.TypeOf(d))
		return actual == value, "its type is " + cmp.Or(actual, "unknown")
	}, nil
}

// vendorTest takes the maker of the hardware, or of the driver: Mesa on a Radeon is both amd and mesa.
func vendorTest(value string) (test, error) {
	return func(m *checks.Machine, d facts.Device) (bool, string) {
		names := []string{d.Properties.Vendor(), d.Platform.Properties.Vendor()}
		if kind := m.KindOfDevice(d); kind != nil {
			names = append(names, kind.Vendor().Name)
		}
		// Processors give their maker as one word: GenuineIntel or AuthenticAMD.
		word := regexp.MustCompile(`(?i)(\b|^genuine|^authentic)` + regexp.QuoteMeta(value) + `\b`)
		return slices.ContainsFunc(names, word.MatchString), "its vendor is " + d.Properties.Vendor()
	}, nil
}

func nameTest(value string) (test, error) {
	return func(_ *checks.Machine, d facts.Device) (bool, string) {
		return strings.Contains(strings.ToLower(d.Name()), value), "its name does not have that in it"
	}, nil
}

var versions = map[string]cl.Version{
	"1.0": 10, "1.1": 11, "1.2": 12, "2.0": 20, "2.1": 21, "2.2": 22, "3.0": 30, "3.1": 31,
}

func versionTest(value string) (test, error) {
	least := cmp.Or(versions[value], versions[value+".0"])
	if least == 0 {
		return nil, errors.New("the versions are " + strings.Join(slices.Sorted(maps.Keys(versions)), ", "))
	}
	return func(_ *checks.Machine, d facts.Device) (bool, string) {
		return d.Properties.Version() >= least, fmt.Sprint("it has OpenCL ", d.Properties.Version())
	}, nil
}

func extensionTest(value string) (test, error) {
	return func(_ *checks.Machine, d facts.Device) (bool, string) {
		extensions := strings.Fields(strings.ToLower(d.Properties.Text("CL_DEVICE_EXTENSIONS")))
		return slices.Contains(extensions, value), "it does not advertise that"
	}, nil
}

func memoryTest(value string) (test, error) {
	least, err := humanize.ParseBytes(value)
	if err != nil {
		return nil, errors.New("a size looks like 512MiB, 2GiB or 2GB")
	}
	return func(_ *checks.Machine, d facts.Device) (bool, string) {
		size := d.Properties.Number("CL_DEVICE_GLOBAL_MEM_SIZE")
		return size >= least, fmt.Sprintf("it has %s (%d bytes)", humanize.IBytes(size), size)
	}, nil
}

// workGroupTest goes by what ran, since drivers overstate this limit.
func workGroupTest(value string) (test, error) {
	least, err := parsePositive(value)
	if err != nil {
		return nil, err
	}
	return func(_ *checks.Machine, d facts.Device) (bool, string) {
		switch {
		case d.WorkGroup != nil:
			return d.WorkGroup.Runs >= least, fmt.Sprint("the largest group that ran is ", d.WorkGroup.Runs)
		case !d.RunsKernels():
			// It misses the requirement in any case. Its claim tells whether mending it could be enough.
			claimed := d.Properties.Number("CL_DEVICE_MAX_WORK_GROUP_SIZE")
			return claimed >= uint64(least), fmt.Sprint("it claims a limit of ", claimed)
		}
		return false, "its work-group size was not measured"
	}, nil
}

func parsePositive(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, errors.New("it takes a whole number above 0")
	}
	return n, nil
}
