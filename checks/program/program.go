// Package program explains the failures of a person's own kernels and programs.
package program

import (
	"slices"

	"cldoctor/checks"
)

// Rules are this package's findings.
var Rules checks.Rules

// Checks judge a file that `cldoctor build` compiled, and a program that `cldoctor run` watched.
var Checks = []*checks.Check{buildCheck, runCheck, mistakesCheck}

var buildCheck = &checks.Check{
	Name:  "build",
	Needs: checks.NeedsSource,
	Rules: slices.Concat(buildRules, []*checks.Rule{
		launchLocalMemory, sourceWarnings, nothingBuilt, sourceModule, noSPIRV,
	}),
	Borrows: true, // the vendors' InSource rules, and general.Killed
	Run:     explainSource,
}

var runCheck = &checks.Check{
	Name:  "run",
	Needs: checks.NeedsProgram,
	Rules: slices.Concat(buildRules, historyRules, []*checks.Rule{
		launchSize, launchArguments, launchLocalMemory,
		noDevice, bufferSize, lateError, crashed, hung, forked, callFailed, unseen, withheld,
		handled, noKernel, onProcessor, unopened, unchecked,
	}),
	Borrows: true, // the vendors' InSource rules, and general.Interposed
	Run:     explainRun,
}

// buildRules are what a failed build can come to, under either command.
var buildRules = slices.Concat(knownByMessage, []*checks.Rule{
	sourceInclude, sourceLibrary, compilerFile, sourceOptions, sourceError, compilerCrash,
})
