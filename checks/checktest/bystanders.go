package checktest

import (
	"slices"
	"strings"
	"testing"

	"cldoctor/checks"
	"cldoctor/probe/icd"
)

// bystanders are faults that have nothing to do with any other, by the finding that each gives.
var bystanders = map[string]func(*Fake){
	"icd.empty":           func(f *Fake) { f.Write("/etc/OpenCL/vendors/aa-bystander.icd", "\n") },
	"icd.dangling":        func(f *Fake) { f.Link("/etc/OpenCL/vendors/aa-bystander.icd", "/no/such.icd") },
	"icd.library-missing": func(f *Fake) { f.Register("aa-bystander", "/opt/gone/libbystander.so") },
	"library.missing-dependency": func(f *Fake) {
		f.Install("aa-bystander", "/usr/lib/libbystander.so", Driver{Library: Library{Needs: []string{"libgone.so"}}})
	},
	"driver.not-icd": func(f *Fake) {
		f.Library("/usr/lib/libbystander.so", Library{})
		f.Register("aa-bystander", "/usr/lib/libbystander.so")
	},
}

// withBystanders demands that each fault keeps its finding, its rank and its remedy beside another.
func (c Case) withBystanders(t *testing.T, vendors []*checks.Vendor, alone *checks.Result) {
	plain := c.Request.Command == "" && c.Request.Only == nil && c.Request.Skip == nil && c.Request.Device == ""
	readsSystemFolder := alone.Loader.Path != "" && alone.Loader.Reads == icd.SystemFolder
	if c.Alone != "" || !plain || c.Tree || c.From != "" || !readsSystemFolder {
		return
	}
	// With no other cause in sight, a driver that is gone may well be why there is no device.
	if len(alone.Findings) > 0 && alone.Findings[0].Layer == checks.AnyDevice {
		return
	}
	for id, add := range bystanders {
		_, beside := c.diagnose(t, vendors, add)
		i := slices.IndexFunc(beside.Findings, func(f checks.Finding) bool {
			return f.ID == id && strings.Contains(f.Title, "bystander")
		})
		if i < 0 || beside.Findings[i].Severity == checks.Error {
			t.Errorf("the bystander %s is swallowed, or takes the blame:\n%s", id, strings.Join(outlines(beside), "\n"))
			continue
		}
		beside.Findings = slices.Delete(beside.Findings, i, i+1)
		same(t, "beside "+id, alone, beside)
	}
}
