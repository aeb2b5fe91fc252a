package checks

import (
	"fmt"
	"slices"
	"strings"
)

// Finding is one thing that is wrong or worth knowing. A check starts one from a
// Rule, and completes it with the methods below, each of which returns a copy.
type Finding struct {
	Statement
	// Consequences are findings that merely follow from this one.
	Consequences []Consequence `json:"consequences,omitempty"`

	rule *Rule
	// parts are those that it says are broken. With none, it neither folds nor is a cause.
	parts  []Part
	detail detail
	// remark means that it breaks nothing.
	remark bool
}

// Statement is what a finding says.
type Statement struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	// Suspected means that the cause is a guess.
	Suspected bool      `json:"suspected,omitempty"`
	Certainty Certainty `json:"certainty,omitempty"`
	// Layer is where the fault lies on the way from the hardware to a program.
	Layer    Layer    `json:"layer,omitempty"`
	Evidence []string `json:"evidence"`
	Remedy   Remedy   `json:"remedy"`
}

// Consequence is a finding that is folded under its cause. Reports of schema 1 have only its ID and title.
type Consequence Statement

// Certainty is how well it is known that a finding's part is the one that is broken.
type Certainty string

// The certainties.
const (
	// Unexplained only says that the part does not work. Any fault before it explains that, even a guess.
	Unexplained Certainty = "unexplained"
	// Guessed fits what was seen, as other causes would.
	Guessed Certainty = "guessed"
	// Inferred is a failure that a fault before the part would cause too, or a cause known only by a name or version.
	Inferred Certainty = "inferred"
	// Observed was seen in the part itself, and stands whatever else is broken.
	Observed Certainty = "observed"
	// Proven was observed, and is gone under its remedy.
	Proven Certainty = "proven"
)

// Certainties lists them, the weakest first.
var Certainties = []Certainty{Unexplained, Guessed, Inferred, Observed, Proven}

func (c Certainty) rank() int { return slices.Index(Certainties, c) }

// detail orders findings that describe one fault of one part. The others fold under the most detailed.
type detail int

const (
	generic detail = iota
	fromMessage
	specific
)

// Found starts a finding with the rule's own remedy.
func (r *Rule) Found(format string, args ...any) Finding {
	f := Finding{rule: r, detail: specific, Statement: Statement{
		ID: r.ID, Severity: r.Severity, Title: fmt.Sprintf(format, args...), Certainty: r.Certainty,
		Evidence: []string{}, Remedy: r.Remedy(),
	}}
	if f.Certainty == "" {
		f.Certainty = Observed
	}
	if r.Generic || r.Open {
		f.detail = generic
	}
	return f
}

// Finding starts a finding whose title is the rule's summary.
func (r *Rule) Finding() Finding { return r.Found("%s", r.Summary) }

// Is reports whether the finding comes from a rule.
func (f Finding) Is(rule *Rule) bool { return f.ID == rule.ID }

// IsOpen reports whether the finding leaves its cause open.
func (f Finding) IsOpen() bool { return f.rule != nil && f.rule.Open && f.detail != specific }

// Under makes it a finding of another rule, and changes nothing else.
func (f Finding) Under(rule *Rule) Finding {
	f.rule, f.ID = rule, rule.ID
	return f
}

// Titled replaces the title.
func (f Finding) Titled(format string, args ...any) Finding {
	f.Title = fmt.Sprintf(format, args...)
	return f
}

// Seen adds evidence, one entry for each line that is not blank.
func (f Finding) Seen(texts ...string) Finding {
	f.Evidence = slices.Clone(f.Evidence)
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if line = strings.TrimRight(line, " \t\r\n"); line != "" {
				f.Evidence = append(f.Evidence, line)
			}
		}
	}
	return f
}

// Seenf adds one formatted piece of evidence.
func (f Finding) Seenf(format string, args ...any) Finding {
	return f.Seen(fmt.Sprintf(format, args...))
}

// Fix replaces the remedy, and with it any proof.
func (f Finding) Fix(text string, actions ...Action) Finding {
	if f.Certainty == Proven {
		f.Certainty = Observed
	}
	f.Remedy = Remedy{Text: text, actions: actions}
	return f
}

// FixBy keeps the remedy's text, and replaces its actions.
func (f Finding) FixBy(actions ...Action) Finding { return f.Fix(f.Remedy.Text, actions...) }

// AlsoBy adds actions to the remedy.
func (f Finding) AlsoBy(actions ...Action) Finding {
	return f.FixBy(slices.Concat(f.Remedy.actions, actions)...)
}

// Advise adds a sentence to the remedy's text.
func (f Finding) Advise(sentence string) Finding {
	f.Remedy.Text += " " + sentence
	return f
}

// As changes the severity.
func (f Finding) As(severity Severity) Finding {
	f.Severity = severity
	return f
}

// Known changes the certainty. Only a trial can make it Proven.
func (f Finding) Known(certainty Certainty) Finding {
	if certainty == Proven {
		certainty = Observed
	}
	f.Certainty, f.Suspected = certainty, certainty == Guessed
	return f
}

// Guess marks the cause as suspected.
func (f Finding) Guess() Finding { return f.Known(Guessed) }

// At names the parts that are broken.
func (f Finding) At(parts ...Part) Finding {
	f.parts = slices.Concat(f.parts, parts)
	if len(f.parts) > 0 {
		f.Layer = f.parts[0].Layer
	}
	return f
}

// RemarkOn is At for a finding that breaks nothing. It is never a cause, and any fault of the parts makes it moot.
func (f Finding) RemarkOn(parts ...Part) Finding {
	f.remark = true
	return f.At(parts...)
}

// FromMessage marks a finding that rests only on a message, and gives way to one that a check has worked out.
func (f Finding) FromMessage() Finding {
	f.detail = fromMessage
	return f
}

// Specific marks a finding of a generic rule as one that says exactly what is wrong.
func (f Finding) Specific() Finding {
	f.detail = specific
	return f
}
