// Package checks is the vocabulary of a diagnosis. A Check asks a Machine for facts
// and reports a Finding of some Rule. The finding names the Part that is broken,
// from which Fold works out what causes what, and carries a Remedy made of Actions.
// A Vendor tells what is known of one maker. docs/architecture.md has a glossary.
//
// The sub-packages hold the checks that are the same for every vendor.
package checks

import (
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/cl"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	// Error means that OpenCL programs fail here.
	Error Severity = "error"
	// Warning means that something works, but less than could, or not as it claims.
	Warning Severity = "warning"
	// Info is a limit worth knowing.
	Info Severity = "info"
)

// Severities lists them, the gravest first.
var Severities = []Severity{Error, Warning, Info}

// AtLeast reports whether s is as grave as other.
func (s Severity) AtLeast(other Severity) bool {
	return s.rank() <= other.rank()
}

func (s Severity) rank() int { return slices.Index(Severities, s) }

// Rule is a kind of finding: all that is said about it, written once for
// check, run, explain and the reference.
type Rule struct {
	ID string
	// Severity is the usual one. A cause is an error when an error follows from it.
	Severity Severity
	Summary  string
	// Why explains the fault to someone who has never met it.
	Why string
	// Advice and Actions are the remedy where a check knows nothing more specific.
	Advice  string
	Actions []Action
	// Premise, if set, holds that remedy against the machine, for a finding that rests only on a message.
	Premise func(*Machine, Finding) Finding

	// Certainty is that of its findings, if it is less than Observed.
	Certainty Certainty
	// Generic marks what cldoctor can say of any driver. A vendor's finding about the same part says it better.
	Generic bool

	// Open marks a finding that says what failed, and not why. The driver is then watched and experimented on.
	Open bool
	// Variables are patterns for those that it is the rule for, when an experiment blames one or its folder.
	Variables []string

	// Messages are what machines print when this is the cause.
	Messages []Message
	// Codes are the errors that it shows up as.
	Codes []cl.Status
	// Usual marks the cause that most often stands behind those codes.
	Usual bool
	// Symptom marks what many causes lead to. In a log it folds under any of them.
	Symptom bool
	// AtRunTime marks the fault of one kernel, which says nothing about the installation.
	AtRunTime bool
	// InSource marks why a vendor's compiler refuses some kernels and builds others. build and run look for it.
	InSource bool
}

// Rules collects the rules of one package.
type Rules []*Rule

// Add registers a rule and returns it.
func (r *Rules) Add(rule Rule) *Rule {
	*r = append(*r, &rule)
	return &rule
}

// Message is part of a line that a machine prints.
type Message struct {
	Text string
	// Pattern, if set, is a regular expression that the line must match as well.
	Pattern string
	// Except, if set, is one that it must not match.
	Except string
	// Needs, if set, is other text without which a log's line means nothing.
	Needs string
	// Sure means that no other cause prints it.
	Sure bool
}

// Sure is a message that only this rule's cause prints.
func Sure(text string) Message { return Message{Text: text, Sure: true} }

// Hint is a message that other causes print too.
func Hint(text string) Message { return Message{Text: text} }

// Where narrows a message to the lines that match pattern.
func (m Message) Where(pattern string) Message {
	m.Pattern = pattern
	return m
}

// Unless leaves out the lines that match pattern.
func (m Message) Unless(pattern string) Message {
	m.Except = pattern
	return m
}

// Narrowing returns the test that a line with the message's text must also pass.
func (m Message) Narrowing() func(line string) bool {
	pattern, except := regexp.MustCompile(m.Pattern), regexp.MustCompile(m.Except)
	return func(line string) bool {
		return pattern.MatchString(line) && (m.Except == "" || !except.MatchString(line))
	}
}

// After makes a message count only in a log that also has the other.
func (m Message) After(other string) Message {
	m.Needs = other
	return m
}

// Signs lists the lines of texts that are sure signs of the rule's cause.
func (r *Rule) Signs(texts ...string) (signs []string) {
	lines := strings.Split(strings.Join(texts, "\n"), "\n")
	for _, message := range r.Messages {
		for _, line := range lines {
			line = strings.TrimSpace(line)
			fits := message.Sure && strings.Contains(line, message.Text) && message.Narrowing()(line)
			if fits && !slices.Contains(signs, line) {
				signs = append(signs, line)
			}
		}
	}
	return signs
}
