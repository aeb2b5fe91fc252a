package program

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/buildlog"
	"cldoctor/probe/cl"
)

var optionCodes = []cl.Status{cl.InvalidBuildOptions, cl.InvalidCompilerOptions, cl.InvalidLinkerOptions}

var standardOption = regexp.MustCompile(`-cl-std=CL(\d\.\d)`)

// provenOptions is the finding for options that the compiler was seen to fail with, and to work without.
func (b build) provenOptions() (f checks.Finding, found bool) {
	r := b.rebuilds
	refused, quoted := strings.Join(r.Refused, " "), strings.Join(r.Quoted, " ")
	switch {
	case len(r.Refused) == 1 && strings.HasPrefix(refused, "-cl-std=") && !b.hasStandard(refused):
		f = sourceStandard.Found("the compiler does not accept %s", refused)
	case len(r.Refused) == 1 && strings.HasPrefix(refused, "-D") && compilersOwn.MatchString(b.firstError().File):
		f = sourceOptions.Found("%s redefines a name in the compiler's own headers", refused)
		f = f.Fix("Give the macro another name, or #define it in the source, which comes after those headers.")
	case len(r.Refused) > 0:
		f = sourceOptions.Found("the compiler does not accept %s", refused).Fix(adviceOn(r.Refused))
	case len(r.Quoted) > 0:
		f = sourceOptions.Found("the compiler does not find the folder of %s, because of its quotes", quoted)
		return f.Fix(dropQuotes), true
	default:
		return f, false
	}
	if len(r.Quoted) > 0 {
		f = f.Advise(dropQuotes)
	}
	if r.Remaining != nil {
		f = f.Advise("Then see to the error that is left.")
	}
	return f, true
}

const (
	dropQuotes = "Write -I and its folder without quotes: no shell reads the options."
	noBlanks   = "Some compilers split a path at its blanks, quoted or not: give a link to the folder that has none."
)

func adviceOn(refused []string) string {
	advice := "Leave out what it does not accept, or correct its spelling."
	isPieceOfPath := func(option string) bool {
		return !strings.HasPrefix(option, "-") || strings.Contains(buildlog.IncludeFolder(option), " ")
	}
	if slices.ContainsFunc(refused, isPieceOfPath) {
		advice += " " + noBlanks
	}
	return advice
}

// suspectedOptions is the finding for options that the log, or only this source, speaks against.
func (b build) suspectedOptions() (f checks.Finding, found bool) {
	named := checks.Filter(buildlog.SplitOptions(b.options), func(option string) bool {
		return strings.HasPrefix(option, "-") && slices.Contains(strings.FieldsFunc(b.log, endsOption), option)
	})
	speaksOfOptions := b.firstError().Message == "" && strings.Contains(strings.ToLower(b.log), "option")
	refusedAsOptions := slices.Contains(optionCodes, b.status) || speaksOfOptions || len(sourceOptions.Signs(b.log)) > 0
	switch {
	case b.pointsAtSource():
		return f, false
	case len(b.rebuilds.Breaking) > 0:
		f = sourceOptions.Found("the compiler fails on this kernel with %s", strings.Join(b.rebuilds.Breaking, " "))
		return f.Fix("Change those options, or leave them out."), true
	case b.rebuilds.Accepted || b.rebuilds.Unrepeated || b.options == "":
		return f, false
	case refusedAsOptions && len(named) > 0:
		f = sourceOptions.Found("the compiler does not accept %s", strings.Join(named, " "))
		return f.Fix(adviceOn(named)), true
	case standardOption.MatchString(b.options) && b.device.Known() && !b.hasStandard(b.options):
		return sourceStandard.Finding(), true
	}
	return sourceOptions.Finding(), refusedAsOptions
}

func endsOption(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`!,", r) }

// hasStandard reports whether -cl-std names an OpenCL C that the device says it has.
func (b build) hasStandard(options string) bool {
	asked := standardOption.FindStringSubmatch(options)
	return asked != nil && b.device.Known() && slices.Contains(b.device.Properties.CVersions(), cl.ParseVersion(asked[1]))
}
