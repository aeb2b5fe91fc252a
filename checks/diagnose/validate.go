package diagnose

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/checks/apps"
	"cldoctor/checks/general"
	"cldoctor/checks/position"
	"cldoctor/checks/program"
)

// Validate finds the slips that the compiler lets through in rules, checks and vendors.
func (doc Doctor) Validate() error {
	var v validation
	for _, vendor := range doc.Vendors {
		v.vendor(vendor)
	}
	if v.slips != nil { // Rules needs whole vendors
		return errors.Join(v.slips...)
	}
	own := slices.Concat(general.Checks, []*checks.Check{general.Limits, general.EmptyList})
	v.checks("the general checks", own, general.Rules)
	v.checks("the checks of positions", position.Checks, position.Rules)
	v.checks("the checks of programs", slices.Concat(program.Checks, apps.Checks), doc.Rules())
	for _, rule := range doc.Rules() {
		v.rule(rule)
	}
	return errors.Join(v.slips...)
}

type validation struct {
	slips []error
	names []string
}

func (v *validation) require(holds bool, format string, args ...any) {
	if !holds {
		v.slips = append(v.slips, fmt.Errorf(format, args...))
	}
}

func (v *validation) unique(name string) {
	v.require(!slices.Contains(v.names, name), "%s is used twice", name)
	v.names = append(v.names, name)
}

func (v *validation) vendor(vendor *checks.Vendor) {
	who := fmt.Sprintf("vendor %q", vendor.Name)
	v.unique("the name of " + who)
	v.require(vendor.Name != "", "a vendor has no Name")
	v.require(vendor.Owns == nil || vendor.Support != nil,
		"%s has Owns and no Support, which says what that hardware needs", who)
	v.require(vendor.Support == nil || vendor.Owns != nil,
		"%s has Support and no Owns, which says what hardware it is for", who)
	v.require(vendor.Owns != nil || vendor.Present != nil || len(vendor.Drivers) > 0,
		"%s has no Owns, Drivers or Present, so its checks would never run", who)
	v.require(!slices.Contains(vendor.KernelWords, ""),
		"%s has an empty one of KernelWords, which is in every line", who)
	for _, kind := range vendor.Drivers {
		v.driver(fmt.Sprintf("driver %q of %s", kind.Name, who), kind)
	}
	if vendor.Rules == nil {
		v.require(false, "%s has no Rules; without findings of its own, give it &checks.Rules{}", who)
		return
	}
	v.checks(who, vendor.Checks, *vendor.Rules)
	for _, rule := range *vendor.Rules {
		raised := len(rule.Messages) > 0 || slices.ContainsFunc(vendor.Checks, func(check *checks.Check) bool {
			return slices.Contains(check.Rules, rule)
		})
		for _, kind := range vendor.Drivers {
			reports := func(opened checks.RuntimeLibrary) bool { return opened.Missing == rule }
			raised = raised || slices.ContainsFunc(kind.Opens, reports)
		}
		v.require(raised,
			"%s has no Messages, and none of the Checks of %s lists it, so nothing can report it", rule.ID, who)
	}
}

func (v *validation) driver(who string, kind *checks.DriverKind) {
	v.unique(fmt.Sprintf("the driver name %q", kind.Name))
	v.require(kind.Name != "", "%s has no Name", who)
	v.require(kind.Platform != "", "%s has no Platform, the part of its platform's name by which it is known", who)
	v.require(len(kind.Libraries) > 0, "%s has no Libraries, the patterns for its file's name", who)
	v.require(kind.ICDFile == "" || strings.HasSuffix(kind.ICDFile, ".icd"), "the ICDFile of %s does not end in .icd", who)
	for _, pattern := range slices.Concat(kind.Libraries, kind.Links) {
		claimsOthers, err := filepath.Match(pattern, "libanother.so.1")
		v.require(err == nil && !claimsOthers && !strings.Contains(pattern, "/"),
			"%q of %s must be a pattern for a file's name that fits only its own", pattern, who)
	}
	for _, opened := range kind.Opens {
		v.require(len(opened.Names) > 0 && opened.Missing != nil, "one of Opens of %s lacks Names or Missing", who)
	}
}

func (v *validation) checks(owner string, list []*checks.Check, rules []*checks.Rule) {
	for _, check := range list {
		who := fmt.Sprintf("check %q of %s", check.Name, owner)
		v.unique("the name of " + who)
		v.require(check.Name != "", "%s has no Name", who)
		v.require(check.Run != nil, "%s has no Run", who)
		v.require(slices.Contains(checks.Needs, check.Needs), "%s has no Needs; most have checks.NeedsDrivers", who)
		v.require(len(check.Rules) > 0 || check.Borrows, "%s has no Rules, the findings that it can report", who)
		for _, rule := range check.Rules {
			v.require(slices.Contains(rules, rule), "%s lists a rule that was not made with its package's rules.Add", who)
		}
	}
}

var wellFormedID = regexp.MustCompile(`^[a-z0-9]+\.[a-z0-9-]+$`)

func (v *validation) rule(rule *checks.Rule) {
	v.unique("the ID " + rule.ID)
	v.require(wellFormedID.MatchString(rule.ID), "the ID %q must look like group.some-name", rule.ID)
	v.require(rule.Summary != "" && rule.Why != "" && rule.Advice != "",
		"%s needs a Summary, a Why and an Advice", rule.ID)
	v.require(!rule.Remedy().Dangles(), "the Advice of %s leads up to Actions that it lacks", rule.ID)
	v.require(slices.Contains(checks.Severities, rule.Severity), "%s has no Severity", rule.ID)
	v.require(rule.Certainty != checks.Proven, "%s cannot be Proven in advance: only a trial does that", rule.ID)
	for _, message := range rule.Messages {
		_, badPattern := regexp.Compile(message.Pattern)
		_, badException := regexp.Compile(message.Except)
		v.require(message.Text != "" && badPattern == nil && badException == nil,
			"a message of %s has no text, or a pattern that does not compile", rule.ID)
	}
}
