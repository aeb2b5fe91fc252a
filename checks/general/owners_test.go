package general_test

import (
	"testing"

	"cldoctor/checks"
	. "cldoctor/checks/checktest"
)

func TestOwners(t *testing.T) {
	const (
		helper    = "/usr/lib/libhelper.so.1"
		reinstall = "belongs to the installed package acme-libs: reinstall it"
		command   = "sudo apt install --reinstall acme-libs"
	)
	withHelper := func(change func(*Fake)) func(*Fake) {
		return changed(func(f *Fake) {
			f.Library(helper+".0", Library{})
			f.Link(helper, "libhelper.so.1.0")
			f.Driver(driverPath, Driver{Platform: "Acme", Library: Library{Needs: []string{"libhelper.so.1"}}})
			change(f)
		})
	}
	packaged := func(change func(*Fake)) func(*Fake) {
		return withHelper(func(f *Fake) {
			f.Package("acme-libs", driverPath, helper, helper+".0", Loader)
			change(f)
		})
	}
	removing := func(path string) func(*Fake) { return func(f *Fake) { f.Remove(path) } }
	cut := func(f *Fake) { f.Write(helper+".0", "\x7fELF") }

	Run(t, vendors, []Case{
		{Name: "healthy", Build: packaged(func(*Fake) {}), Then: func(t *testing.T, _ *Fake, r *checks.Result) {
			if len(r.Lookups.Packaged)+len(r.Lookups.Lost) > 0 {
				t.Error("the package manager was asked")
			}
		}},
		{
			Name: "a packaged dependency is gone", Build: packaged(removing(helper + ".0")),
			Want: []string{"library.missing-dependency"},
			Then: Mentions("library.missing-dependency", helper+".0 is missing", reinstall, command),
		},
		{
			Name: "no package has the dependency", Build: withHelper(removing(helper + ".0")),
			Want: []string{"library.missing-dependency"}, Then: Mentions("library.missing-dependency", "apt-file search"),
		},
		{
			Name:  "on a system whose tools are unknown",
			Build: withHelper(func(f *Fake) { f.Remove(helper, helper+".0", "/etc/os-release") }),
			Want:  []string{"library.missing-dependency"},
			Then:  Mentions("library.missing-dependency", "search this system's packages for the file libhelper.so.1"),
		},
		{
			Name: "a packaged driver is gone", Build: packaged(removing(driverPath)),
			Want: []string{"icd.library-missing"}, Then: Mentions("icd.library-missing", reinstall, command),
		},
		{
			Name: "a packaged loader is gone", Build: packaged(removing(Loader)), Alone: "there is no loader",
			Want: []string{"loader.missing"}, Then: Mentions("loader.missing", reinstall, command),
		},
		{
			Name: "no loader, on a system whose packages are unknown", Alone: "there is no loader",
			Build: changed(func(f *Fake) { f.Remove(Loader, "/etc/os-release") }),
			Want:  []string{"loader.missing"}, Then: Mentions("loader.missing", "what Debian calls ocl-icd-libopencl1"),
		},
		{
			Name: "a packaged file is cut short", Build: packaged(cut),
			Want: []string{"library.damaged"}, Then: Mentions("library.damaged", "differs from that of the package", command),
		},
		{
			Name: "an unpackaged file is cut short", Build: withHelper(cut),
			Want: []string{"library.damaged"}, Then: Mentions("library.damaged", "belongs to no package", "Copy the file again"),
		},
		{
			Name:  "the package's own file is no library",
			Build: withHelper(func(f *Fake) { f.Write(helper, "INPUT(-lother)"); f.Package("acme-libs", helper) }),
			Want:  []string{"library.damaged"}, Then: Mentions("library.damaged", "Reinstalling would bring the same file"),
		},
	})
}
