// Package inquiry finds the causes that no rule knows. It does what an expert does with a driver
// that they have never met: watch it fail, read what it prints, and change one thing at a time.
package inquiry

import (
	"cmp"
	"slices"

	"cldoctor/checks"
	"cldoctor/checks/general"
	"cldoctor/probe/facts"
)

// Rules are this package's findings.
var Rules checks.Rules

// Check looks into each failing driver whose fault no other check has found.
var Check = &checks.Check{Name: "inquiry", Needs: checks.NeedsFindings, Run: inquire, Borrows: true}

func inquire(m *checks.Machine) []checks.Finding {
	wanted := func(rule *checks.Rule) bool {
		namesCause := rule.Variables != nil || namesFile(rule) || (slices.Contains(Rules, rule) && rule != limitReached)
		return namesCause && m.Wants(rule.ID)
	}
	if !slices.ContainsFunc(knownRules(m), wanted) {
		return nil
	}
	return checks.Each(m, m.Drivers, func(d *facts.Driver) []checks.Finding {
		if !needsInquiry(m, d) {
			return nil
		}
		f, found := open(m, d).cause()
		if !found {
			return nil
		}
		if d.LoadError != "" || d.StrictError != "" {
			f = f.At(checks.Library.OfDriver(d))
		}
		return []checks.Finding{f.At(checks.Setup.OfDriver(d))}
	})
}

// knownRules are those whose messages a driver can print.
func knownRules(m *checks.Machine) []*checks.Rule {
	var all []*checks.Rule
	for _, vendor := range m.Vendors {
		all = append(all, *vendor.Rules...)
	}
	return slices.Concat(all, general.Rules, Rules)
}

func needsInquiry(m *checks.Machine, d *facts.Driver) bool {
	switch {
	case d.Path == "" || d.NoEntry || m.Hung(d):
		return false
	case d.LoadError != "" && m.Library(d.Name).Defect != "":
		return false
	case d.LoadError != "" && (m.Getenv("LD_LIBRARY_PATH") != "" || m.Getenv("LD_PRELOAD") != ""):
		return true // what is wrong with its libraries can come from there
	case (d.LoadError != "" || m.DriverFails(d)) && getsWrongLibrary(m, d):
		return true
	}
	// Nothing says whether a driver that we do not know has hardware here.
	silent := len(m.DevicesOf(d)) == 0 && m.KindOf(d) == nil
	return (d.LoadError != "" || m.DriverFails(d) || silent) && !m.Explained(d)
}

// getsWrongLibrary reports whether a driver's libraries do not fit together, as when one stands in for a lost one.
func getsWrongLibrary(m *checks.Machine, d *facts.Driver) (does bool) {
	if d.LoadError != "" || d.StrictError != "" {
		m.Known(func() { does = len(m.Library(d.Name).Unmet)+len(m.Library(d.Name).Undefined) > 0 })
	}
	return does
}

// inquiry is what is known of one failing driver.
type inquiry struct {
	*checks.Machine
	driver *facts.Driver
	name   string
	seen   facts.Watch
	// said is the lines in which it speaks of trouble.
	said []string
}

// open watches the driver. A report that does not hold that is read as if it could not be done.
func open(m *checks.Machine, d *facts.Driver) *inquiry {
	q := &inquiry{Machine: m, driver: d, name: m.Label(d)}
	var debug map[string]string
	if kind := m.KindOf(d); kind != nil {
		debug = kind.Verbose
	}
	if !m.Known(func() { q.seen = m.Watch(d, debug) }) {
		q.seen.Blind = "the report does not hold that"
	}
	q.said = complaintsIn(m.OutputOf(d))
	return q
}

// cause is what an experiment proves, or else the best that the watch and the driver's words show.
func (q *inquiry) cause() (checks.Finding, bool) {
	if f, proven := q.experiment(); proven {
		return f, true
	}
	clues := q.clues()
	if len(clues) == 0 {
		return checks.Finding{}, false
	}
	slices.SortStableFunc(clues, likelierFirst)
	f := clues[0].Finding
	for _, other := range clues[1:min(len(clues), 4)] {
		if other.broken && other.Title != f.Title {
			f = f.Seen("also: " + other.Title)
		}
	}
	return f, true
}

func (q *inquiry) clues() []clue {
	switch {
	case q.seen.Passed:
		return nil
	case q.Explained(q.driver): // by its libraries, and one of those may be second best
		return checks.Filter(q.files(), func(c clue) bool { return c.broken && c.replaced })
	}
	clues := slices.Concat(q.limits(), q.modules(), q.files(), q.requests(), q.folders(), q.messages(), q.partialCure())
	return checks.Filter(clues, func(c clue) bool { return c.broken || !q.mayLackHardware() })
}

// mayLackHardware reports whether showing no device can be the right thing for the driver to do.
func (q *inquiry) mayLackHardware() bool {
	return q.driver.LoadError == "" && !q.DriverFails(q.driver) && q.AnyReachable()
}

// clue is a possible cause, with what speaks for it.
type clue struct {
	checks.Finding
	// broken means that it is wrong whatever the driver makes of it, as a file that differs from its package is.
	broken bool
	// named means that the driver complains of it.
	named bool
	// replaced means that the driver got another file of that name in its place.
	replaced bool
	// later counts the files that the driver read afterwards.
	later int
}

func likelierFirst(a, b clue) int {
	rank := func(holds bool) int {
		if holds {
			return 0
		}
		return 1
	}
	return cmp.Or(
		rank(!a.Suspected)-rank(!b.Suspected),
		rank(a.broken)-rank(b.broken),
		rank(a.named)-rank(b.named),
		a.later-b.later,
	)
}
