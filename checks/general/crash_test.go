package general_test

import (
	"testing"

	. "cldoctor/checks/checktest"
	"cldoctor/probe/facts"
)

const overlay = "/opt/overlay/liboverlay.so"

// crashing is a machine whose driver crashes at a place for as long as a variable is set, or always for "".
func crashing(place facts.Crash, variable string, env map[string]string) func(*Fake) {
	fault := Crash("SIGSEGV", "clGetDeviceIDs")
	fault.Crash = &place
	return func(f *Fake) {
		f.Library(overlay, Library{})
		for name, value := range env {
			f.Env[name] = value
		}
		f.Install("acme", driverPath, Driver{Platform: "Acme", Does: func(p Process) Behaviour {
			if variable == "" || p.Has(variable) {
				return Behaviour{Fault: fault}
			}
			return Behaviour{}
		}})
	}
}

func TestWhereADriverCrashes(t *testing.T) {
	inDriver := facts.Crash{Frames: []facts.Frame{{Library: "/usr/lib/libc.so.6"}, {Library: driverPath, Offset: 0x40}}}
	inOverlay := facts.Crash{Frames: []facts.Frame{{Library: overlay, Offset: 0x10}, {Library: driverPath, Offset: 0x40}}}
	interposed := inOverlay
	interposed.Interposed = &facts.Interposition{
		Symbol: "split", Caller: driverPath, Bound: overlay, Expected: "/usr/lib/libpaths.so", Entered: true,
	}
	preload := map[string]string{"LD_PRELOAD": overlay}
	Run(t, vendors, []Case{
		{
			Name: "in its own code", Build: crashing(inDriver, "", preload), Want: []string{"driver.crash"},
			Then: Mentions("driver.crash", "called from "+driverPath+" + 0x40"),
		},
		{
			Name: "in a library that every program preloads", Want: []string{"library.crash"},
			Build: func(f *Fake) {
				crashing(inOverlay, "", nil)(f)
				f.Write("/etc/ld.so.preload", overlay+"\n")
			},
			Then: Mentions("library.crash", "liboverlay.so, which /etc/ld.so.preload brings in"),
		},
		{Name: "also without the preloaded one", Build: crashing(inOverlay, "", preload), Want: []string{"driver.crash"}},
		{
			Name: "in another library's copy", Build: crashing(interposed, "LD_PRELOAD", preload),
			Want: []string{"library.interposed+"},
			Then: Mentions("library.interposed", "split", "libpaths.so", "unset LD_PRELOAD"),
		},
		{Name: "in the right copy too", Build: crashing(interposed, "", preload), Want: []string{"driver.crash"}},
	})
}
