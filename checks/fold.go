package checks

import (
	"cmp"
	"slices"
)

// Fold leaves one finding for each cause, with its consequences under it, the gravest first.
// The order in which the findings come decides nothing.
func (m *Machine) Fold(findings []Finding) []Finding {
	f := folder{m: m, graph: m.graph()}
	for _, finding := range findings {
		for _, part := range finding.parts {
			if part.Layer == Registration { // a library that is not registered has no other part
				f.graph.link(AnyDevice.Whole(), part)
			}
		}
	}
	// Of several causes that fit, the first in this order is the likeliest.
	sorted := slices.SortedStableFunc(slices.Values(findings), f.compare)
	sorted = withoutRepeats(sorted)

	roots := make([]int, len(sorted))
	for i := range sorted {
		roots[i] = f.rootOf(i, sorted)
	}
	kept := []Finding{}
	for i, finding := range sorted {
		if roots[i] != i {
			continue
		}
		for j, other := range sorted {
			if roots[j] == i && j != i {
				finding = finding.absorb(other)
			}
		}
		slices.SortStableFunc(finding.Consequences, func(a, b Consequence) int { return a.Layer.rank() - b.Layer.rank() })
		kept = append(kept, finding)
	}
	slices.SortStableFunc(kept, func(a, b Finding) int { return a.Severity.rank() - b.Severity.rank() })
	return kept
}

// absorb makes another finding a consequence. What causes an error is one.
func (f Finding) absorb(other Finding) Finding {
	if other.ID != f.ID {
		f.Consequences = append(f.Consequences, Consequence(other.Statement))
	}
	f.Consequences = append(f.Consequences, other.Consequences...)
	if other.Severity == Error {
		f.Severity = Error
	}
	return f
}

// withoutRepeats drops a finding that another check has made too, at least as fully.
func withoutRepeats(findings []Finding) (kept []Finding) {
	for _, f := range findings {
		workedOut := func(other Finding) bool { return other.ID == f.ID && other.detail > f.detail }
		if f.detail == fromMessage && slices.ContainsFunc(findings, workedOut) {
			continue
		}
		same := func(other Finding) bool {
			return other.ID == f.ID && other.Title == f.Title && slices.Equal(other.Evidence, f.Evidence)
		}
		if i := slices.IndexFunc(kept, same); i >= 0 {
			kept[i] = kept[i].At(f.parts...)
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}

type folder struct {
	m     *Machine
	graph graph
}

// rootOf follows the causes of a finding to one that has none.
func (f folder) rootOf(i int, findings []Finding) int {
	for seen := []int{i}; ; seen = append(seen, i) {
		effect := findings[i]
		cause := slices.IndexFunc(findings, func(cause Finding) bool { return f.explains(cause, effect) })
		if cause < 0 {
			return i
		}
		if slices.Contains(seen, cause) { // findings with several parts could explain each other
			return slices.Min(seen[slices.Index(seen, cause):])
		}
		i = cause
	}
}

// explains reports whether cause accounts for every part that effect names.
func (f folder) explains(cause, effect Finding) bool {
	if cause.remark || len(effect.parts) == 0 {
		return false
	}
	// While programs have a device, a driver that nothing waits for is not why they fail.
	if !f.matters(cause) && f.m.AnyReachable() && effect.Layer.rank() >= AnyDevice.rank() {
		return false
	}
	known, least := cause.Certainty.rank(), effect.Certainty.rank()
	if effect.remark {
		least = -1
	}
	// What was observed in a part is a fault of its own, whatever is broken before it.
	follows := least <= Inferred.rank() && known >= least
	saysMore := cause.detail > effect.detail || (effect.IsOpen() && !cause.IsOpen() && cause.detail == effect.detail)
	restates := (least < Inferred.rank() && known > least) || (saysMore && known >= min(least, Inferred.rank()))

	for _, part := range effect.parts {
		before := f.graph.before(part)
		accounts := func(broken Part) bool { return (follows && before[broken]) || (restates && broken == part) }
		if !slices.ContainsFunc(cause.parts, accounts) {
			return false
		}
	}
	return true
}

// matters is false for the fault of a driver that has shown no device and that no hardware here waits for.
func (f folder) matters(finding Finding) bool {
	ofOneDriver := slices.Contains([]Layer{Library, Setup, Registration, Driver}, finding.Layer)
	if !ofOneDriver || finding.Remedy.Proof == ProofProven {
		return true
	}
	wanted := slices.Concat(
		[]Part{Together.Whole()}, Map(f.m.Hardware, Coverage.OfHardware), Map(f.m.Listed(), Device.OfDevice),
	)
	for _, kind := range Filter(f.m.Kinds, f.awaitedUnseen) {
		if slices.Contains(finding.parts, Registration.OfKind(kind)) {
			return true
		}
		wanted = append(wanted, Map(f.m.DriversOf(kind), Driver.OfDriver)...)
	}
	return slices.ContainsFunc(wanted, func(part Part) bool {
		before := f.graph.before(part)
		return slices.ContainsFunc(finding.parts, func(broken Part) bool { return before[broken] })
	})
}

// awaitedUnseen reports whether a machine with no device waits for a driver on behalf of
// what is in no list of hardware: the processor, or a GPU that a sandbox hides.
func (f folder) awaitedUnseen(kind *DriverKind) bool {
	return (kind.Fallback != nil || f.m.hidden(kind.vendor)) && !f.m.AnyReachable()
}

func (f folder) compare(a, b Finding) int {
	first := func(test func(Finding) bool) int {
		switch {
		case test(a) == test(b):
			return 0
		case test(a):
			return -1
		}
		return 1
	}
	return cmp.Or(
		first(func(f Finding) bool { return f.Layer != "" && !f.remark }),
		first(f.matters),
		first(func(f Finding) bool { return f.Severity != Info }),
		first(func(f Finding) bool { return f.Certainty == Proven }),
		first(func(f Finding) bool { return f.Certainty.rank() >= Inferred.rank() }),
		a.Severity.rank()-b.Severity.rank(),
		b.Certainty.rank()-a.Certainty.rank(),
		a.Layer.rank()-b.Layer.rank(),
		cmp.Compare(a.ID, b.ID),
		slices.Compare(Release(a.Title), Release(b.Title)), // line 9 comes before line 10
		cmp.Compare(a.Title, b.Title),
	)
}

func (l Layer) rank() int { return slices.Index(Layers, l) }
