package position_test

import (
	"strings"
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

const (
	node    = "/dev/dri/renderD128"
	library = "/opt/acme/libacme.so"
	hazard  = "/sys/class/acme/wedged"
)

var acme = &checks.Vendor{
	Name: "Acme", Rules: &checks.Rules{}, Variables: []string{"ACME_*"},
	Drivers: []*checks.DriverKind{{Name: "Acme CL", Libraries: []string{"libacme.so"}, Platform: "Acme"}},
	Owns:    func(h host.Hardware) bool { return h.Vendor == 0x1234 },
	Support: func(*checks.Machine, host.Hardware) checks.Support {
		return checks.Support{Name: "Acme GPU", Nodes: []string{node}, Advice: "Install its SDK."}
	},
	Vetoes: func(m *checks.Machine) []facts.Veto {
		if !m.Exists(hazard) || m.Getenv("ACME_RISKY") == "" {
			return nil
		}
		return []facts.Veto{{Platform: "Acme", Forbids: facts.Launch, Reason: "it would hang"}}
	},
}

var vendors = []*checks.Vendor{acme}

type change = func(*Fake)

// machine is a healthy one, and then the changes.
func machine(changes ...change) change {
	return func(f *Fake) {
		f.PCI("0000:01:00.0", "1234:0001", "acme", "renderD128")
		does(func(Process) Behaviour { return Behaviour{NoDevice: f.OpenNode(node).Error != ""} })(f)
		for _, apply := range changes {
			apply(f)
		}
	}
}

func does(behave func(Process) Behaviour) change {
	return func(f *Fake) { f.Install("acme", library, Driver{Platform: "Acme", Does: behave}) }
}

func write(path, text string) change { return func(f *Fake) { f.Write(path, text) } }
func remove(path string) change      { return func(f *Fake) { f.Remove(path) } }
func set(name, value string) change  { return func(f *Fake) { f.Env[name] = value } }
func nodeIs(state host.Node) change  { return func(f *Fake) { f.Node(node, state) } }
func inside(kind string) change      { return func(f *Fake) { f.System.Container = kind } }
func asRoot(f *Fake)                 { f.System.Root, f.System.User = true, "root" }

var (
	noDevice     = does(Always(Behaviour{NoDevice: true}))
	needsEnabled = does(func(p Process) Behaviour { return Behaviour{NoDevice: !p.Has("ACME_ENABLE")} })
	groupOpens   = host.Node{Mode: "0660", Group: "video", GID: 44, GroupMayUse: true}
)

// makesNode is a driver that creates its node on first use.
func makesNode(f *Fake) {
	f.Remove(node)
	does(func(Process) Behaviour { f.Node(node, Open); return Behaviour{} })(f)
}

// there gives a machine a position, which is a healthy machine with these changes.
func there(position facts.Position, changes ...change) change {
	return func(f *Fake) {
		f.There = func(other *Fake, _ facts.Place) facts.Position {
			machine(changes...)(other)
			return position
		}
	}
}

func unit(settings ...string) facts.Position {
	return facts.Position{Unit: "app.service", Settings: settings}
}

var (
	process = facts.Position{PID: 7, Program: "app", OwnMounts: true}
	flatpak = facts.Position{Flatpak: "org.example.App"}
)

func summarises(text string) func(*testing.T, *Fake, *checks.Result) {
	return func(t *testing.T, _ *Fake, result *checks.Result) {
		if !strings.Contains(result.Verdict.Summary, text) {
			t.Errorf("the summary lacks %q: %s", text, result.Verdict.Summary)
		}
	}
}

func TestUnit(t *testing.T) {
	hardened := func(f *Fake) {
		f.There = func(other *Fake, place facts.Place) facts.Position {
			machine()(other)
			if !strings.Contains(strings.Join(place.Without, " "), "MemoryDeny") {
				noDevice(other)
			}
			return unit("LockPersonality=yes", "MemoryDenyWriteExecute=yes", "ProtectHome=yes")
		}
	}
	cases := []Case{
		{Name: "healthy", Build: machine(there(unit("ProtectHome=yes"))), Then: summarises("OpenCL works for app.service")},
		{
			Name: "group", Build: machine(there(unit(), nodeIs(ForGroup))), Want: []string{"node.group"},
			Then: Mentions("node.group", "SupplementaryGroups=video", "/etc/systemd/system/app.service.d/"),
		},
		{
			Name:  "device policy",
			Build: machine(there(unit("ProtectClock=yes"), nodeIs(host.Node{Mode: "0666", Error: host.NotPermitted}))),
			Want:  []string{"node.forbidden"}, Then: Mentions("node.forbidden", "'DeviceAllow=/dev/dri/renderD128 rw'"),
		},
		{
			Name: "variable", Build: machine(needsEnabled, set("ACME_ENABLE", "5%\nUser=root"), there(unit(), needsEnabled)),
			Want: []string{"position.variable+"},
			Then: Mentions("position.variable", `'Environment="ACME_ENABLE=5%%\nUser=root"'`),
		},
		{
			Name: "setting", Build: machine(hardened), Want: []string{"position.setting"},
			Then: Mentions("position.setting", "'[Service]' MemoryDenyWriteExecute=no |"),
		},
		{
			Name: "no setting helps", Build: machine(there(unit("ProtectHome=yes"), noDevice)),
			Want: []string{"position.differs"}, Then: Mentions("position.differs", "ProtectHome=yes"),
		},
		{
			Name: "the node comes with first use", Build: machine(makesNode, there(unit(), remove(node))),
			Want: []string{"node.created"}, Then: Mentions("node.created", "ExecStartPre=-+"),
		},
		{
			Name: "broken here too", Build: machine(noDevice, there(unit(), noDevice)),
			Want: []string{"hardware.unused"}, Then: summarises("none in this shell either"),
		},
	}
	for i := range cases {
		cases[i].From = facts.AsUnit
	}
	Run(t, vendors, cases)
}

func TestSandbox(t *testing.T) {
	hangs := does(Always(Behaviour{Fails: map[string]facts.Outcome{"": {Result: facts.TimedOut, Call: "clFinish"}}}))
	Run(t, vendors, []Case{
		{
			Name: "a container without the node", From: facts.AsProcess,
			Build: machine(there(process, inside("docker"), remove(node))),
			Want:  []string{"node.not-passed"}, Then: Mentions("node.not-passed", "--device "+node),
		},
		{
			Name: "a snap without the node", From: facts.AsProcess,
			Build: machine(there(facts.Position{Snap: "app"}, remove(node))),
			Want:  []string{"node.not-passed"}, Then: Mentions("node.not-passed", "snap connect app:opengl"),
		},
		{
			Name: "a sandbox without the driver", From: facts.AsProcess, Build: machine(there(process, remove("/opt"))),
			Want: []string{"position.file"}, Then: Mentions("position.file", library),
		},
		{
			Name: "a command for inside is no command for the shell", From: facts.AsProcess,
			Build: machine(there(process, inside("docker"), write("/etc/OpenCL/vendors/empty.icd", "\n"))),
			Want:  []string{"icd.empty"}, Then: Mentions("icd.empty", "# inside its container or sandbox: sudo mv"),
		},
		{
			Name: "a Flatpak without the variable", From: facts.AsFlatpak,
			Build: machine(needsEnabled, set("ACME_ENABLE", "1"), there(flatpak, inside("flatpak"), needsEnabled)),
			Want:  []string{"position.variable+"},
			Then:  Mentions("position.variable", "flatpak override --user --env=ACME_ENABLE=1 org.example.App"),
		},
		{
			Name: "a veto whose reason the sandbox hides", From: facts.AsProcess,
			Build: machine(write(hazard, ""), there(process, set("ACME_RISKY", "1"))),
			Want:  []string{"position.withheld"},
			Then: func(t *testing.T, f *Fake, _ *checks.Result) {
				if f.LaunchesThere[library] > 0 {
					t.Error("a kernel was launched there")
				}
			},
		},
		{
			Name: "the same without the hazard", From: facts.AsProcess, Build: machine(there(process, set("ACME_RISKY", "1"))),
			Then: func(t *testing.T, f *Fake, _ *checks.Result) {
				if f.LaunchesThere[library] == 0 || f.Launches[library] > 0 {
					t.Error("kernels must run there, and need not run here")
				}
			},
		},
		{
			Name: "what hung there is left alone here", From: facts.AsProcess, Build: machine(there(process, hangs)),
			Want: []string{"kernel.launch-failed"},
			Then: func(t *testing.T, f *Fake, _ *checks.Result) {
				if f.Loads[library] > 0 {
					t.Error("the driver was loaded again")
				}
			},
		},
	})
}

func TestForWhomTheVerdictHolds(t *testing.T) {
	sudo := func(f *Fake) { f.System.Root, f.System.Sudo = true, true }
	elsewhere := func(f *Fake) {
		f.Remove("/etc/OpenCL/vendors/acme.icd")
		f.Write("/opt/vendors/acme.icd", library+"\n")
		f.Env["OCL_ICD_VENDORS"] = "/opt/vendors"
	}
	Run(t, vendors, []Case{
		{Name: "root, and a node for all", Build: machine(asRoot), Want: []string{"!shell.root", "!node.created"}},
		{Name: "a member of the group", Build: machine(nodeIs(groupOpens)), Want: []string{"!shell.root"}},
		{
			Name: "root, and a node for a group", Build: machine(asRoot, nodeIs(groupOpens)),
			Want: []string{"shell.root"}, Then: summarises("as root, not for every user"),
		},
		{
			Name: "sudo", Build: machine(sudo, nodeIs(groupOpens)),
			Want: []string{"shell.root"}, Then: Mentions("shell.root", "usermod -aG video alice"),
		},
		{Name: "a variable that does not matter", Build: machine(set("ACME_LOG", "1")), Want: []string{"!shell.variable"}},
		{
			Name: "a variable that does", Build: machine(needsEnabled, set("ACME_ENABLE", "1"), set("ACME_LOG", "1")),
			Want: []string{"shell.variable"}, Then: Mentions("shell.variable", "only by this shell's ACME_ENABLE\n"),
		},
		{
			Name: "a folder of its own", Build: machine(elsewhere),
			Want: []string{"shell.variable"}, Then: summarises("variables"),
		},
		{
			Name: "also in a container", Build: machine(needsEnabled, set("ACME_ENABLE", "1"), inside("docker")),
			Want: []string{"shell.variable"},
		},
		{Name: "a node that the check made", Build: machine(makesNode), Want: []string{"node.created"}},
		{
			Name: "a module that something else loaded", Want: []string{"!node.created"},
			Build: machine(func(f *Fake) {
				does(func(Process) Behaviour { f.Folder("/sys/module/veth"); return Behaviour{} })(f)
			}),
		},
	})
}

func service(name, settings string) change {
	return func(f *Fake) {
		f.Write("/lib/systemd/system/"+name, "[Service]\nEnvironment=TOKEN=secret\n"+settings)
		f.Link("/etc/systemd/system/multi-user.target.wants/"+name, "/lib/systemd/system/"+name)
	}
}

func TestFilesOfApplications(t *testing.T) {
	const (
		jellyfin = "jellyfin.service"
		metadata = "/var/lib/flatpak/app/org.darktable.Darktable/current/active/metadata"
		override = "/home/alice/.local/share/flatpak/overrides/org.darktable.Darktable"
		snap     = "/snap/darktable/current/meta/snap.yaml"
	)
	users := func(members string) change {
		return func(f *Fake) {
			f.Write("/etc/passwd", "jellyfin:x:110:110::/var/lib/jellyfin:/bin/false\n")
			f.Write("/etc/group", "video:x:44:"+members+"\n")
			f.Node(node, groupOpens)
		}
	}
	Run(t, vendors, []Case{
		{Name: "a member", Build: machine(service(jellyfin, "User=jellyfin\n"), users("alice,jellyfin"))},
		{
			Name:  "a member by its unit",
			Build: machine(service(jellyfin, "User=jellyfin\nSupplementaryGroups=video\n"), users("")),
		},
		{Name: "a user of a directory", Build: machine(service(jellyfin, "User=media\n"), users(""))},
		{
			Name: "no member", Build: machine(service(jellyfin, "User=jellyfin\n"), users("alice")),
			Want: []string{"service.no-gpu"}, Then: Mentions("service.no-gpu", "SupplementaryGroups=video"),
		},
		{Name: "private devices", Build: machine(service(jellyfin, "PrivateDevices=true\n")), Want: []string{"service.no-gpu"}},
		{
			Name: "undone by a drop-in",
			Build: machine(service(jellyfin, "PrivateDevices=true\n"),
				write("/etc/systemd/system/jellyfin.service.d/gpu.conf", "[Service]\nPrivateDevices=no\n")),
		},
		{Name: "not enabled", Build: machine(write("/lib/systemd/system/"+jellyfin, "[Service]\nPrivateDevices=true\n"))},
		{
			Name: "other devices", Build: machine(service(jellyfin, "DeviceAllow=/dev/fuse rw\n")),
			Want: []string{"service.no-gpu"},
		},
		{Name: "a class of devices", Build: machine(service(jellyfin, "DevicePolicy=closed\nDeviceAllow=char-drm rw\n"))},

		{Name: "a Flatpak with the GPU", Build: machine(write(metadata, "[Context]\ndevices=dri;\n"))},
		{
			Name:  "a Flatpak that lost it",
			Build: machine(write(metadata, "[Context]\ndevices=dri;\n"), write(override, "[Context]\ndevices=!dri;\n")),
			Want:  []string{"flatpak.no-gpu"},
		},
		{Name: "a classic snap", Build: machine(write(snap, "confinement: classic\n"))},
		{
			Name:  "a connected snap",
			Build: machine(write(snap, "plugs: [opengl]\n"), write("/etc/udev/rules.d/70-snap.darktable.rules", "# opengl\n")),
		},
		{
			Name: "a snap that is not", Build: machine(write(snap, "plugs: [opengl]\n")),
			Want: []string{"snap.no-gpu?"}, Then: Mentions("snap.no-gpu", "snap connect darktable:opengl"),
		},
	})
}
