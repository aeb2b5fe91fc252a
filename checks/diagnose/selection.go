package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/require"
	"cldoctor/probe/battery"
)

// selection is --only, --skip and --quick. They name findings and probes alike.
type selection struct {
	only, skip      []string
	quick, measures bool
	ids             []string
}

func newSelection(request checks.Request, rules []*checks.Rule, measures bool) selection {
	ids := checks.Map(rules, func(r *checks.Rule) string { return r.ID })
	return selection{request.Only, request.Skip, request.Quick, measures, ids}
}

// named reports whether name is one of the terms, or lies below one.
func named(name string, terms ...string) bool {
	return slices.ContainsFunc(terms, func(term string) bool {
		term = strings.ToLower(strings.TrimSpace(term))
		if stem, open := strings.CutSuffix(term, "*"); open || strings.HasSuffix(term, ".") {
			return strings.HasPrefix(name, stem)
		}
		return name == term || strings.HasPrefix(name, term+".") || strings.HasPrefix(name, term+"-")
	})
}

func namesAny(term string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return named(name, term) })
}

func groupOf(name string) string {
	group, _, _ := strings.Cut(name, ".")
	return group
}

func (s selection) validate() error {
	for _, term := range slices.Concat(s.only, s.skip) {
		names := slices.Concat(s.ids, battery.Probes())
		if namesAny(term, names) {
			continue
		}
		choices := checks.Filter(names, func(name string) bool { return named(name, groupOf(term)) })
		if len(choices) == 0 {
			choices = checks.Map(names, groupOf)
		}
		slices.Sort(choices)
		choices = slices.Compact(choices)
		return fmt.Errorf("%q names no finding or probe; the choices are %s", term, strings.Join(choices, ", "))
	}
	return nil
}

var (
	// fromFiles are the findings that need no kernel to be run.
	fromFiles = []string{"loader", "icd", "library", "node", "hardware", "opencl", "platform"}
	// fromProbes are the findings that report a probe's failure.
	fromProbes = []string{
		"context", "buffer", "kernel", "vector", "workgroup", "limit",
		"driver.crash", "driver.exit", "driver.hang", "driver.intermittent",
	}
)

// isQuick picks what --quick runs: a new kernel, and work of realistic size through the driver's real cache.
func (s selection) isQuick(probe string) bool {
	quick := []string{battery.Context, battery.Fresh, battery.Repeat, battery.LargeBuffer, battery.LargeKernel}
	return slices.Contains(quick, probe) || (probe == battery.Limit && s.measures)
}

func (s selection) wantsProbe(probe string) bool {
	if named(probe, s.skip...) || (s.quick && !s.isQuick(probe)) {
		return false
	}
	return len(s.only) == 0 || named(probe, s.only...) || slices.ContainsFunc(s.only, s.needsProbes)
}

func namesProbe(term string) bool { return namesAny(term, battery.Probes()) }

// needsProbes reports whether a term names findings that rest on the whole battery.
func (s selection) needsProbes(term string) bool {
	restsOnProbes := func(id string) bool { return named(id, term) && !named(id, fromFiles...) }
	return !namesProbe(term) && slices.ContainsFunc(s.ids, restsOnProbes)
}

func (s selection) wantsFinding(id string) bool {
	// A probe that was asked for must not fail unreported, and neither must a requirement.
	implied := id == require.UnmetID || (named(id, fromProbes...) && slices.ContainsFunc(s.only, namesProbe))
	return !named(id, s.skip...) && (len(s.only) == 0 || named(id, s.only...) || implied)
}

// wantsFileCheck reports whether anything is selected that is checked without a probe.
func (s selection) wantsFileCheck() bool {
	return slices.ContainsFunc(s.ids, func(id string) bool { return named(id, fromFiles...) && s.wantsFinding(id) })
}

// leftOut says what the flags leave unchecked.
func (s selection) leftOut() (skipped []string) {
	if s.quick {
		skipped = append(skipped, "the probes of single features (--quick)")
	}
	if len(s.only) > 0 {
		skipped = append(skipped, "everything but "+strings.Join(s.only, ", ")+" (--only)")
	}
	if len(s.skip) > 0 {
		skipped = append(skipped, strings.Join(s.skip, ", ")+" (--skip)")
	}
	return skipped
}
