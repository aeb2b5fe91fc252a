package checks

import (
	"fmt"
	"slices"
	"strings"

	"cldoctor/probe"
	"cldoctor/probe/host"
)

// Finding is one thing that is wrong or worth knowing.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	// Suspected means that the cause is a guess.
	Suspected bool     `json:"suspected,omitempty"`
	Evidence  []string `json:"evidence"`
	Remedy    Remedy   `json:"remedy"`
	// Consequences are findings that merely follow from this one.
	Consequences []Consequence `json:"consequences,omitempty"`

	subject  Subject
	explains []Subject
}

// Remedy is what to do.
type Remedy struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
	Proof    Proof    `json:"proof,omitempty"`
}

// Consequence is a finding folded under its cause.
type Consequence struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Found starts a finding with the rule's own remedy.
func (r *Rule) Found(format string, args ...any) Finding {
	return Finding{
		ID: r.ID, Severity: r.Severity, Title: fmt.Sprintf(format, args...), Evidence: []string{},
		Remedy: Remedy{Text: r.Advice, Commands: slices.Clone(r.Commands)},
	}
}

// Holds starts a finding whose title is the rule's summary.
func (r *Rule) Holds() Finding { return r.Found("%s", r.Summary) }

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

// Fix replaces the remedy.
func (f Finding) Fix(text string, commands ...string) Finding {
	f.Remedy = Remedy{Text: text, Commands: commands}
	return f
}

// Run keeps the remedy's text and replaces its commands.
func (f Finding) Run(commands ...string) Finding { return f.Fix(f.Remedy.Text, commands...) }

// Proved records how a trial of the remedy went.
func (f Finding) Proved(proof Proof) Finding {
	f.Remedy.Proof = proof
	return f
}

// As changes the severity.
func (f Finding) As(severity Severity) Finding {
	f.Severity = severity
	return f
}

// Guess marks the cause as suspected.
func (f Finding) Guess() Finding {
	f.Suspected = true
	return f
}

// Subject is something that findings can be about.
type Subject string

const (
	// Loader is the libOpenCL in use.
	Loader Subject = "loader"
	// NoDevice is the lack of any working device.
	NoDevice Subject = "no device"
	// Program is the outcome of a person's own program.
	Program Subject = "program"
)

// OfDriver is a driver's listing.
func OfDriver(d *probe.Driver) Subject { return Subject("driver " + d.Name) }

// OfLibrary is whether a library loads.
func OfLibrary(path string) Subject { return Subject("library " + path) }

// OfDevice is a device's probes.
func OfDevice(d probe.Device) Subject { return Subject("device " + d.Key) }

// OfWorkOn is a person's own work on a device.
func OfWorkOn(d probe.Device) Subject { return Subject("work " + d.Key) }

// OfDouble is a device's lack of double precision.
func OfDouble(d probe.Device) Subject { return Subject("double " + d.Key) }

// OfHardware is whether hardware is in use.
func OfHardware(h host.Hardware) Subject { return Subject("hardware " + h.Address) }

// OfNode is whether a device node opens.
func OfNode(path string) Subject { return Subject("node " + path) }

// OfKind is whether a kind of driver is registered.
func OfKind(k *Kind) Subject { return Subject("kind " + k.Name) }

// About folds the finding under any earlier one that explains subject.
func (f Finding) About(subject Subject) Finding {
	f.subject = subject
	return f
}

// Explaining makes later findings about the subjects fold under this one.
func (f Finding) Explaining(subjects ...Subject) Finding {
	f.explains = slices.Concat(f.explains, subjects)
	return f
}

// Fold leaves one finding for each cause, the gravest first. Causes must come
// before their symptoms.
func Fold(findings []Finding) []Finding {
	kept := []Finding{}
	for _, f := range findings {
		cause := causeOf(f, kept)
		if cause == nil {
			kept = append(kept, f)
			continue
		}
		cause.explains = slices.Concat(cause.explains, f.explains)
		if consequence := (Consequence{f.ID, f.Title}); f.ID != cause.ID && !slices.Contains(cause.Consequences, consequence) {
			cause.Consequences = append(cause.Consequences, consequence)
		}
		if f.Severity == Error {
			cause.Severity = Error
		}
	}
	slices.SortStableFunc(kept, func(a, b Finding) int {
		return slices.Index(Severities, a.Severity) - slices.Index(Severities, b.Severity)
	})
	return kept
}

// causeOf prefers, among the findings that explain f, a proven fault and then the gravest.
func causeOf(f Finding, earlier []Finding) (cause *Finding) {
	weight := func(f *Finding) int {
		if f.Remedy.Proof == Proven && f.Severity != Info {
			return 1
		}
		return -slices.Index(Severities, f.Severity)
	}
	for i := range earlier {
		if slices.Contains(earlier[i].explains, f.subject) && (cause == nil || weight(&earlier[i]) > weight(cause)) {
			cause = &earlier[i]
		}
	}
	return cause
}
