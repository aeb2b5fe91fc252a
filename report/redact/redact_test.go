package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
	"cldoctor/probe/icd"
	"cldoctor/probe/library"
	"cldoctor/report"
)

var testRule = &checks.Rule{ID: "mali.test", Severity: checks.Error, Why: "A byte-order mark spoils the name."}

// person is a user in a login shell.
func person(user, hostName string) host.Identity {
	home := "/home/" + user
	return host.Identity{User: user, Homes: []string{home}, Host: hostName, Shell: host.Shell{User: user, Home: home}}
}

var zelda = person("zelda", "box7.example.org")

func reportOf(known *facts.Facts, findings ...checks.Finding) *report.Report {
	findings = checks.Map(findings, checks.Finding.Spelled)
	return report.New(&checks.Result{Findings: findings, Facts: known}, "test")
}

func redact(t testing.TB, r *report.Report, id host.Identity) *report.Report {
	t.Helper()
	return Report(r, id, []*checks.Rule{testRule})
}

func evidence(t *testing.T, id host.Identity, text string) string {
	return redact(t, reportOf(nil, testRule.Finding().Seen(text)), id).Findings[0].Evidence[0]
}

func asJSON(t *testing.T, value any) string {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustLack(t *testing.T, r *report.Report, words ...string) {
	t.Helper()
	for line := range strings.Lines(asJSON(t, r)) {
		for _, word := range words {
			if strings.Contains(strings.ReplaceAll(line, `\\x00`, ""), word) {
				t.Errorf("%q is left in %s", word, strings.TrimSpace(line))
			}
		}
	}
}

func withDevice(name string) *facts.Facts {
	value, _ := json.Marshal(name)
	device := &facts.DeviceRecord{Answers: facts.Answers{Properties: cl.Properties{"CL_DEVICE_NAME": value}}}
	return &facts.Facts{Platforms: []*facts.Platform{{Devices: []*facts.DeviceRecord{device}}}}
}

func TestWhatIsPrivateGoes(t *testing.T) {
	for _, c := range [][2]string{
		{"-I/home/zelda/a:/home/zelda. /tmp/zelda_build", "-I$HOME/a:$HOME. /tmp/$USER_build"},
		{"Zelda, zelda2, libzelda.so, \x1b[1mzelda", "redacted-user-1, redacted-user-2, lib$USER.so, \x1b[1m$USER"},
		{"/var/home/zelda/a /home/zelda.old", "/var/home/$USER/a /home/redacted-user-1"},
		{"/home/link/a /mnt/sd/home/link /home/zeldas", "/home/redacted-user-1/a /mnt/sd/home/redacted-user-1 " +
			"/home/redacted-user-2"},
		{"/media/link/USB /media/sda1", "/media/redacted-user-1/USB /media/sda1"},
		{"/bin:/mnt/c/Users/Link Hero/bin:/home/zoë/bin",
			"/bin:/mnt/c/Users/redacted-user-1/bin:/home/redacted-user-2/bin"},

		{"on box7.example.org (box7)", "on $HOSTNAME (redacted-host-1)"},
		{"node7.lab.example.com refuses", "redacted-host-1 refuses"},
		{"box7.ib.hpc and box8.example.org", "redacted-host-1 and redacted-host-2"},
		{"/net/files.uni-ulm.de/lib /afs/cern.ch/a", "/net/redacted-host-1/lib /afs/redacted-host-2/a"},
		{"from build3.sc.intel.com", "from redacted-host-1"},
		{"Jan  4 13:00:00 deku kernel: NVRM: Xid", "Jan  4 13:00:00 redacted-host-1 kernel: NVRM: Xid"},
		{"link@deku:~/src$ clinfo", "redacted-address-1:~/src$ clinfo"},

		{"10.0.0.7, 10.0.0.7:80, from 8.8.8.8", "redacted-address-1, redacted-address-1:80, from redacted-address-2"},
		{"2001:db8::7 b8:27:eb:01:02:03 a.b@example.com", "redacted-address-2 redacted-address-1 redacted-address-3"},
		{"MIG-8932F937-D72C-4106-C12F-20BD9FAED9F6", "MIG-redacted-uuid-1"},
		{"GPU-8932f937-d72c,GPU-1a2b3c4d5e6f7a8b", "GPU-redacted-uuid-1,GPU-redacted-uuid-2"},

		{"Serial\t\t: 00000000a1b2c3d4, unique_id 12345", "Serial\t\t: redacted-serial-1, unique_id redacted-serial-2"},
		{"Serial Num 21320733400F", "Serial Num redacted-serial-1"},
		{"Serial Num      XFL1RT5PHT31, card XFL1RT5PHT31",
			"Serial Num      redacted-serial-1, card redacted-serial-1"},
		{`"serial_number": "XFL1P0", SN: 99812, S/N A1234`,
			`"serial_number": "redacted-serial-1", SN: redacted-serial-2, S/N redacted-serial-3`},
		{"usb 1-1: SerialNumber: ABCDEFGH", "usb 1-1: SerialNumber: redacted-serial-1"},

		{"https://link:hunter2@github.com/a", "https://redacted-secret-1@github.com/a"},
		{"http://link:p@ss/w0rd@proxy:3128", "http://redacted-secret-1@redacted-host-1:3128"},
		{"ftp://link:a/b@10.1.2.3/x", "ftp://redacted-secret-1@redacted-address-1/x"},
		{"https://ghp_abc@github.com/a?token=xyz&b=1",
			"https://redacted-secret-1@github.com/a?token=redacted-secret-2&b=1"},
		{`password="open sesame" API_KEY=k9`, `password="redacted-secret-1" API_KEY=redacted-secret-2`},
	} {
		got := evidence(t, zelda, c[0])
		if got != c[1] {
			t.Errorf("%q became\n%q, not\n%q", c[0], got, c[1])
		}
		if again := evidence(t, StandIn, got); again != got {
			t.Errorf("%q changed again, to %q", got, again)
		}
	}
}

func TestWhatIsNotPrivateStays(t *testing.T) {
	for _, name := range []string{"pi", "mali", "max", "mark", "li", "ml", "will", "tesla", "gpu"} {
		for _, text := range []string{
			"Raspberry Pi 3 [pi4] libmali.so /dev/mali0 arm,mali-bifrost, kernel driver mali",
			"/sys/bus/platform/drivers/mali /usr/lib/mali/libOpenCL.so /opt/x/libnvidia-ml.so.1",
			"/sys/fs/cgroup/pids.max, Mesa/X.org, it will not work",
			"0000:3b:00.1 V3D 7.1.10.2, 5.15.153.1-microsoft, 24.35.30872.22, 12:00:59, std::bad_alloc",
			"xclbin uuid c1087066-d39e-48c8-917a-719a3e2e28aa, interface 11112222333344445555666677778888",
			"clGetPlatformIDs@OPENCL_1.0 v3d@7ec00000 gpu@ff9a0000 serial console, serial 0000:00:16.3: ttyS4",
			"max work-group size, min/max, for max speed, a byte-order mark, Tesla T4",
			"/home/linuxbrew/.linuxbrew/lib /opt/TensorRT-10.0.1.6/lib /usr/src/drivers/media/v4l2",
			"see https://github.com/doe300/VC4CL, www.khronos.org or http://localhost:80/ on 127.0.0.1",
			"ld.so.conf config.txt.bak memory.local llvm.amdgcn.workitem.id org.freedesktop.Platform.GL",
			"unexpected token: x; isn't 64-bit; cmake -DBUILD_ICD=ON",
		} {
			for _, id := range []host.Identity{person(name, "box7"), person("zelda", name)} {
				if got := evidence(t, id, text); got != text {
					t.Errorf("for %s on %s, %q became %q", id.User, id.Host, text, got)
				}
			}
		}
	}
}

func TestShortNamesGoWhereTheyAreNames(t *testing.T) {
	for _, user := range []string{"mark", "max", "li", "ada"} {
		for _, text := range []string{
			"/scratch/%/lib", "-I/lustre/p12/%/include", "/tmp/pocl-%/a", "/data/%_old", "/opt/%/lib", "/dev/shm/%",
			"../%/k.cl", "~%/lib", "user %", "denied for %.", "uid=1000(%)", "/afs/x/%",
		} {
			got := evidence(t, person(user, ""), strings.ReplaceAll(text, "%", user))
			if !strings.Contains(got, "$USER") {
				t.Errorf("%s is left in %q", user, got)
			}
		}
	}
}

func TestNamesOfDevicesStay(t *testing.T) {
	for name, device := range map[string]string{
		"h100": "NVIDIA H100 80GB HBM3", "tesla": "Tesla T4", "orin": "Orin", "Orin": "Orin", "gfx1100": "gfx1100",
		"ada": "NVIDIA RTX 6000 Ada Generation", "phoenix": "AMD Radeon 780M (radeonsi, phoenix, LLVM 17)",
	} {
		for _, id := range []host.Identity{person(name, "box7"), person("zelda", name)} {
			known := withDevice(device)
			known.Trials = []*facts.Trial{{Change: facts.Change{Retest: []string{"CUDA/" + device + "#1"}}}}
			known.Loader.Path = "/scratch/a/" + name + "/libOpenCL.so"
			f := testRule.Found("kernels fail on %s", device).Seen("it fails on " + device)
			r := redact(t, reportOf(known, f), id)
			if got := strings.Count(asJSON(t, r), device); got != 4 || strings.Contains(r.Loader.Path, name) {
				t.Errorf("for %s on %s:\n%s", id.User, id.Host, asJSON(t, r))
			}
		}
	}
	mustLack(t, redact(t, reportOf(withDevice("GPU of zelda")), zelda), "zelda")
}

func TestTitlesAreNotGuessedAt(t *testing.T) {
	known := &facts.Facts{Together: &facts.Listing{Output: "no answer from 10.1.2.3"}}
	known.Source = &facts.Source{Path: "max.cl"}
	f := testRule.Found("release 44.1.0.2 at 10.1.2.3 does not build max.cl")
	got := redact(t, reportOf(known, f), person("max", "")).Findings[0].Title
	if want := "release 44.1.0.2 at redacted-address-1 does not build $USER.cl"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDefinitionsInVariablesGo(t *testing.T) {
	for _, flags := range []string{
		`-DKEY=topsecret`, `-D KEY=topsecret`, `-DKEY="very topsecret"`, `-DKEY=\"topsecret\"`,
		`'-DKEY=very topsecret'`, `-D"KEY=very topsecret"`, `-DKEY(x)=x+topsecret`, `-Wp,-DKEY=topsecret`,
		`--define-macro=KEY=topsecret`, `-DKEY=very\ topsecret`, `-DA=1 -DKEY=topsecret -DT=double`,
	} {
		for _, variable := range []string{"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS_APPEND"} {
			value := "-O3 " + flags + " -cl-mad-enable"
			const log = "error: use of undeclared identifier 'topsecret' of type double"
			known := &facts.Facts{
				Host:   host.System{Env: map[string]string{variable: value}},
				Trials: []*facts.Trial{{Change: facts.Change{}.Setting(variable, value)}},
			}
			known.Trials[0].Output = log
			f := testRule.Finding().Seenf("%s=%s", variable, value).Seenf("%q", value).Seen(log)
			r := redact(t, reportOf(known, f.FixBy(checks.Set{variable: value})), zelda)
			mustLack(t, r, "topsecret", "very")
			kept := strings.HasSuffix(r.Host.Env[variable], " -cl-mad-enable") &&
				strings.HasSuffix(r.Trials[0].Output, "double")
			if !kept || !r.Findings[0].Remedy.Masked {
				t.Errorf("%s gives %s", flags, asJSON(t, r))
			}
		}
	}
}

func TestWorkIsLeftOutOfWhatIsSaved(t *testing.T) {
	const options = "-DKEY=topsecret+1"
	build := &facts.FailedBuild{Options: options, Log: "topsecret is unknown", Source: "private_line"}
	run := &facts.Run{Arguments: []string{"swordfish"}, Failures: []facts.Failure{{Build: build}}}
	f := testRule.Finding().Seen("options: "+options, build.Log).FixBy(checks.Manual("cmake -DBUILD_ICD=ON .."))
	shown := redact(t, reportOf(&facts.Facts{Run: run}, f), zelda)
	saved := Work(shown)
	mustLack(t, saved, "topsecret", "swordfish")
	if !strings.Contains(asJSON(t, shown), options) || saved.Findings[0].Remedy.Masked {
		t.Errorf("shown: %s\nsaved: %s", asJSON(t, shown), asJSON(t, saved))
	}
	mustLack(t, Work(reportOf(nil, testRule.Finding().Seen("building with "+options))), "topsecret")
}

func plantedFacts() *facts.Facts {
	const file = "/home/zelda/lib/gpu.so"
	wide := "\xff\xfe" + strings.Join(strings.Split(file, ""), "\x00") + "\x00"
	entry := icd.Entry{Content: icd.Raw(wide), Name: "\ufeff" + file}
	analysis := library.Analysis{Path: file}
	return &facts.Facts{
		Host: host.System{User: "zelda", Env: map[string]string{
			"HOME": "/home/zelda", "PATH": "/home/zelda/bin:/home/link/bin:/usr/bin",
			"OCL_ICD_VENDORS": "$HOMEBREW/icd",
		}},
		Loader: icd.Loader{Registry: icd.Registry{Entries: []icd.Entry{entry}}},
		Lookups: facts.Lookups{
			Variables: []string{"HOME", "GALCORE_*"},
			Paths:     map[string]host.File{"/home/zelda": {Real: "/nfs/hyrule/z1"}, "/nfs/hyrule/z1": {}},
			OpenedBy:  map[string]map[string]library.Analysis{file: {"/home/zelda/lib/cc.so": analysis}},
			Folders: map[string]facts.Sample{
				"/home/zelda/icd": {Sought: []string{"*.icd"}, Found: []string{"zelda.icd"}},
				"/sys/module":     {Sought: []string{"galcore"}, Found: []string{"galcore"}},
			},
			Lines: map[string]facts.Sample{"/etc/a": {Sought: []string{`^blacklist galcore 10.0.0.1`}}},
		},
	}
}

func TestAHomeThatIsNotTheShellsComesBackAsItWas(t *testing.T) {
	id := zelda
	id.Shell.Home = ""
	restored := Restore(redact(t, reportOf(plantedFacts()), id))
	if home := redact(t, restored, StandIn).Host.Env["HOME"]; home != "/home/$USER" {
		t.Errorf("the home is %s", home)
	}
}

func TestFactsSurviveForARecheck(t *testing.T) {
	id := person("zelda", "galcore")
	id.Homes = append(id.Homes, "/nfs/hyrule/z1")
	original := reportOf(plantedFacts())
	r := redact(t, original, id)
	mustLack(t, r, "zelda", "home/link", "hyrule")
	if diff := cmp.Diff(asJSON(t, plantedFacts()), asJSON(t, original.Facts)); diff != "" {
		t.Errorf("the original was changed:\n%s", diff)
	}

	restored := Restore(r)
	lookups := restored.Lookups
	const lib = "/home/redactedhome/lib/"
	got := []any{
		len(lookups.Paths), lookups.OpenedBy[lib+"gpu.so"][lib+"cc.so"].Path, restored.Host.Env["OCL_ICD_VENDORS"],
		lookups.Variables, lookups.Folders["/sys/module"], lookups.Lines,
	}
	want := []any{
		2, lib + "gpu.so", "$HOMEBREW/icd",
		original.Lookups.Variables, original.Lookups.Folders["/sys/module"], original.Lookups.Lines,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(asJSON(t, r), asJSON(t, redact(t, restored, StandIn))); diff != "" {
		t.Errorf("a second redaction differs:\n%s", diff)
	}
}
