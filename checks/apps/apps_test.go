package apps_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// The real programs are in cmd/testdata/script/app-*. These are the releases and settings that those cannot show.

const platform, device = "Intel(R) OpenCL Graphics", "Intel(R) UHD Graphics"

type step = func(*Fake)

// machine has one GPU, and then what the steps add.
func machine(steps ...step) step {
	return func(f *Fake) {
		f.Install("gpu", "/usr/lib/libgpu.so", Driver{Platform: platform, Device: device})
		for _, step := range steps {
			step(f)
		}
	}
}

func having(property, value string) step {
	return func(f *Fake) {
		properties := cl.Properties{property: cl.Value(value)}
		f.Install("gpu", "/usr/lib/libgpu.so", Driver{Platform: platform, Device: device, Properties: properties})
	}
}

func set(name, value string) step { return func(f *Fake) { f.Env[name] = value } }

func file(path string, lines ...string) step {
	return func(f *Fake) { f.Write(path, strings.Join(lines, "\n")+"\n") }
}

func darktablerc(lines ...string) step {
	return file("/home/alice/.config/darktable/darktablerc", lines...)
}

// ran is a program that asked about the platform and no further. looked, opened and launched take it on from there.
func ran(file string, status int, options ...string) step {
	return func(f *Fake) {
		story := &facts.Story{Platforms: []facts.MetPlatform{{Name: platform, Searched: true}}, Sought: []cl.DeviceType{cl.GPU}}
		f.Program = facts.Run{Library: Loader, Files: []string{file}, Options: options, ExitStatus: status, Story: story}
	}
}

func looked(f *Fake) {
	f.Program.Story.Devices = []facts.MetDevice{{Platform: platform, Name: device, Type: cl.GPU}}
}

func opened(f *Fake) {
	looked(f)
	f.Program.Contexts, f.Program.Story.Devices[0].Opened = 1, true
}

func launched(f *Fake) {
	opened(f)
	f.Program.Launches, f.Program.Story.Devices[0].Launches = 6, 6
}

func underRun(cases []Case) []Case {
	for i := range cases {
		cases[i].Request.Command = checks.RunCommand
	}
	return cases
}

const (
	enabled  = "=0 250 0 16 16 128 0 0 0.000 0.000 0.250"
	disabled = "=0 250 0 16 16 128 0 1 0.000 0.000 0.250"
	v4       = "cldevice_v4_intelruhdgraphics"
	v5       = "cldevice_v5_intelropenclgraphicsintelruhdgraphics"
)

func TestDarktable(t *testing.T) {
	darktable := ran("libdarktable.so", 0)
	platforms := darktablerc("clplatform_intelropenclhdgraphics=TRUE", "clplatform_other=FALSE")
	Run(t, nil, underRun([]Case{{
		Name: "a release that does not know the platform's new name", Build: machine(darktable, platforms),
		Want: []string{"darktable.platform-off"},
		Then: Mentions("darktable.platform-off", platform, "clplatform_other=FALSE", "clplatform_other=TRUE"),
	}, {
		Name: "one that does", Build: machine(darktable, looked, platforms), Want: []string{"!darktable.platform-off"},
	}, {
		Name:  "the platform's own switch",
		Build: machine(darktable, darktablerc("clplatform_intelropenclhdgraphics=FALSE", "clplatform_other=TRUE")),
		Want:  []string{"darktable.platform-off"}, Then: Mentions("darktable.platform-off", "hdgraphics=FALSE"),
	}, {
		Name: "a disabled device", Build: machine(darktable, looked, darktablerc(v4+enabled, v5+disabled)),
		Want: []string{"darktable.device-disabled"}, Then: Mentions("darktable.device-disabled", "/^"+v5+"=/d"),
	}, {
		Name: "a line of the older format", Build: machine(darktable, looked, darktablerc(v4+disabled, v5+enabled)),
	}, {
		Name: "a line that darktable discards", Build: machine(darktable, looked, darktablerc(v5+"=0 250 0 0 16 128 0 1")),
	}, {
		Name:  "the last line wins",
		Build: machine(darktable, launched, darktablerc("opencl=FALSE", "opencl=TRUE", "opencl=false \r")),
		Want:  []string{"darktable.switched-off"},
	}, {
		Name:  "lines that switch nothing off",
		Build: machine(darktable, launched, darktablerc("x=1", " opencl=FALSE", "opencl =FALSE", "#opencl=FALSE", "opencl=0")),
	}, {
		Name:  "--conf overrides the file",
		Build: machine(ran("darktable", 0, "--conf opencl=true"), launched, darktablerc("opencl=FALSE")),
	}, {
		Name:  "XDG_CONFIG_HOME leads elsewhere",
		Build: machine(darktable, launched, darktablerc("opencl=FALSE"), set("XDG_CONFIG_HOME", "/srv")),
	}, {
		Name: "another program", Build: machine(ran("ffmpeg", 0), launched, darktablerc("opencl=FALSE")),
	}}))
}

func TestHashcat(t *testing.T) {
	small := having("CL_DEVICE_MAX_MEM_ALLOC_SIZE", "268435456")
	suitable := having("CL_DEVICE_EXTENSIONS", `"cl_khr_global_int32_base_atomics cl_khr_byte_addressable_store"`)
	cuda := func(f *Fake) { f.Program.Files = append(f.Program.Files, "libnvrtc.so.12") }
	Run(t, nil, underRun([]Case{{
		Name: "6.2.5 runs some kernels before it gives up", Build: machine(small, ran("hashcat", 255), launched),
		Want: []string{"hashcat.memory"}, Then: Mentions("hashcat.memory", "is 256 MiB"),
	}, {
		Name: "a release that copes, and finds no password", Build: machine(small, ran("hashcat", 1), launched),
	}, {
		Name:  "an error on a large device",
		Build: machine(having("CL_DEVICE_MAX_MEM_ALLOC_SIZE", "1073741824"), ran("hashcat", 255), launched),
	}, {
		Name: "a big-endian device", Build: machine(having("CL_DEVICE_ENDIAN_LITTLE", "false"), ran("hashcat", 255), looked),
		Want: []string{"hashcat.unsuitable-device"}, Then: Mentions("hashcat.unsuitable-device", "ENDIAN_LITTLE is false"),
	}, {
		Name: "CUDA instead", Build: machine(suitable, ran("hashcat", 0), looked, cuda),
		Want: []string{"hashcat.other-back-end"},
	}}))
}

func TestChoices(t *testing.T) {
	opencv := func(value string) step { return machine(ran("cv2.abi3.so", 0), set("OPENCV_OPENCL_DEVICE", value)) }
	var cases []Case
	for _, value := range []string{"::", ":gpu:", "Intel:GPU:UHD", "::0", ":CPU|GPU:", ":dgpu:"} {
		cases = append(cases, Case{Name: value, Build: opencv(value)})
	}
	for _, value := range []string{"intel::", "::uhd", "::1", ":CPU:", ":igpu:", ":card|GPU:", ":::"} {
		cases = append(cases, Case{Name: value, Build: opencv(value), Want: []string{"opencv.device-choice"}})
	}
	pyopencl := func(value string, status int) step {
		return machine(ran("_cl.abi3.so", status), set("PYOPENCL_CTX", value))
	}
	Run(t, nil, underRun(append(cases, []Case{{
		Name: "OpenCV's runtime is absent",
		Build: machine(set("OPENCV_OPENCL_RUNTIME", "/opt/libOpenCL.so"), func(f *Fake) {
			f.Program = facts.Run{Files: []string{"libopencv_core.so.406"}, Story: &facts.Story{}}
		}),
		Want: []string{"opencv.switched-off"},
	}, {
		Name: "PYOPENCL_CTX has a second part", Build: pyopencl("0:0", 1),
		Want: []string{"pyopencl.device-choice?"}, Then: Mentions("pyopencl.device-choice", "export PYOPENCL_CTX=0"),
	}, {
		Name: "a script fails although PYOPENCL_CTX is right", Build: pyopencl("INTEL", 1),
	}, {
		Name: "a script does not read a wrong one", Build: pyopencl("amd", 0),
	}, {
		Name:  "ffmpeg on a device without images",
		Build: machine(having("CL_DEVICE_IMAGE_SUPPORT", "false"), ran("ffmpeg", 1), opened),
		Want:  []string{"ffmpeg.no-images"},
	}, {
		Name: "ffmpeg fails although its device is right", Build: machine(ran("ffmpeg", 1, "-init_hw_device opencl=ocl:0.0")),
	}}...)))
}

// keepsOut demands that the saved result lacks a text.
func keepsOut(text string) func(*testing.T, *Fake, *checks.Result) {
	return func(t *testing.T, _ *Fake, result *checks.Result) {
		saved, err := json.Marshal(result)
		if err != nil || strings.Contains(string(saved), text) {
			t.Errorf("the report has %q (%v)", text, err)
		}
		if slices.ContainsFunc(result.Findings, func(f checks.Finding) bool { return f.Severity != checks.Info }) {
			t.Errorf("a setting is more than an info: %v", result.Findings)
		}
	}
}

func TestCheckReadsSavedSettings(t *testing.T) {
	boinc := func(options string) step {
		return machine(file("/var/lib/boinc/cc_config.xml", "<cc_config><options>"+options+"</options></cc_config>"))
	}
	flatpak := file("/home/alice/.var/app/org.darktable.Darktable/config/darktable/darktablerc",
		"token=secret", "opencl=FALSE")
	Run(t, nil, []Case{
		{
			Name: "darktable's Flatpak", Build: machine(flatpak),
			Want: []string{"darktable.switched-off"}, Then: keepsOut("secret"),
		},
		{
			Name: "with no GPU", Want: []string{"!darktable.switched-off"},
			Build: machine(flatpak, having("CL_DEVICE_TYPE", `["CL_DEVICE_TYPE_CPU"]`)),
		},
		{
			Name: "BOINC", Build: boinc("<http_user_passwd>secret</http_user_passwd><no_gpus>\n1\n</no_gpus>"),
			Want: []string{"boinc.switched-off"}, Then: keepsOut("secret"),
		},
		{Name: "an empty tag", Build: boinc("<no_opencl/>"), Want: []string{"boinc.switched-off"}},
		{Name: "a comment", Build: boinc("<!-- <no_gpus>1</no_gpus> -->"), Want: []string{"!boinc.switched-off"}},
		{Name: "the last", Build: boinc("<no_gpus>1</no_gpus><no_gpus>0</no_gpus>"), Want: []string{"!boinc.switched-off"}},
	})
}
