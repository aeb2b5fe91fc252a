package report

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/fatih/color"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// Difference is one thing that two reports disagree on. "" stands for absent.
type Difference struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	Old     string `json:"old"`
	New     string `json:"new"`
}

// Diff is all that differs between two reports.
type Diff struct {
	Differences []Difference `json:"differences"`
}

// Compare leaves out order, and what changes from one run to the next.
func Compare(before, after *Report) Diff {
	diff := Diff{[]Difference{}}
	diff.add("findings", before.findingFacts(), after.findingFacts())
	diff.add("machine", before.setupFacts(), after.setupFacts())
	for _, pair := range pairDevices(before.devices(), after.devices()) {
		if !pair.before.Known() || !pair.after.Known() {
			diff.add("devices", presence(pair.before), presence(pair.after))
		} else {
			diff.add("device "+pair.after.Name(), deviceFacts(pair.before), deviceFacts(pair.after))
		}
	}
	return diff
}

func (d *Diff) add(section string, before, after summary) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			d.Differences = append(d.Differences, Difference{section, name, before[name], after[name]})
		}
	}
}

// devices leaves out those of trials: programs do not have them, and little was asked about them.
func (r *Report) devices() []facts.Device {
	if r.Facts == nil {
		return nil
	}
	return slices.SortedStableFunc(slices.Values(r.Listed()), func(a, b facts.Device) int {
		return cmp.Or(
			cmp.Compare(a.Name(), b.Name()),
			cmp.Compare(a.Properties.PCIAddress(), b.Properties.PCIAddress()))
	})
}

// devicePair is one device in two reports. Either half can be missing.
type devicePair struct {
	before, after facts.Device
}

func sameName(a, b facts.Device) bool {
	return a.Name() == b.Name() && a.Platform.Properties.Name() == b.Platform.Properties.Name()
}

func sameType(a, b facts.Device) bool { return a.Properties.Type() == b.Properties.Type() }

// pairDevices matches by name, and what is left by type: an upgrade can rename
// a device, and two boards have different ones.
func pairDevices(before, after []facts.Device) (pairs []devicePair) {
	for _, same := range []func(a, b facts.Device) bool{sameName, sameType} {
		var unpaired []facts.Device
		for _, old := range before {
			i := slices.IndexFunc(after, func(d facts.Device) bool { return same(old, d) })
			if i < 0 {
				unpaired = append(unpaired, old)
				continue
			}
			pairs = append(pairs, devicePair{old, after[i]})
			after = slices.Delete(after, i, i+1)
		}
		before = unpaired
	}
	for _, d := range before {
		pairs = append(pairs, devicePair{before: d})
	}
	for _, d := range after {
		pairs = append(pairs, devicePair{after: d})
	}
	return pairs
}

func presence(d facts.Device) summary {
	if !d.Known() {
		return nil
	}
	return summary{d.Name(): "on " + d.Platform.Properties.Name()}
}

// Write writes the differences as text, JSON or Markdown.
func (d Diff) Write(w io.Writer, format Format, style Style) error {
	text := ""
	switch format {
	case JSON:
		return WriteJSON(w, d)
	case JUnit:
		return errors.New("a diff has no JUnit form: use text, json or markdown")
	case Markdown:
		text = fenced("diff", markdownLimit, d.show)
	default:
		p := &page{Style: style}
		d.show(p)
		text = p.String()
	}
	_, err := io.WriteString(w, text)
	return err
}

func (d Diff) show(p *page) {
	section := ""
	for _, difference := range d.Differences {
		if difference.Section != section {
			p.gap()
			section = difference.Section
			p.say("%s", section)
		}
		if difference.Old != "" {
			p.wrapped("- ", difference.Name+": "+difference.Old, color.FgRed)
		}
		if difference.New != "" {
			p.wrapped("+ ", difference.Name+": "+difference.New, color.FgGreen)
		}
	}
	p.gap()
	if len(d.Differences) == 0 {
		p.say("The reports do not differ.")
	} else {
		p.say("The reports differ in %s.", checks.Count(len(d.Differences), "point"))
	}
}
