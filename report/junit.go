package report

import (
	"encoding/xml"
	"io"
	"strings"

	"cldoctor/probe/facts"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// add puts a case into the last suite, or into a new one if that has another name.
func (all *junitSuites) add(suite string, c junitCase) {
	suite = Plain(suite)
	if len(all.Suites) == 0 || all.Suites[len(all.Suites)-1].Name != suite {
		all.Suites = append(all.Suites, &junitSuite{Name: suite})
	}
	last := all.Suites[len(all.Suites)-1]
	c.Class, c.Name = suite, Plain(c.Name)
	last.Cases = append(last.Cases, c)
	for _, counts := range []*junitCounts{&all.junitCounts, &last.junitCounts} {
		counts.Tests++
		if c.Failure != nil {
			counts.Failures++
		} else if c.Skipped != nil {
			counts.Skipped++
		}
	}
}

// addProbes adds a device's suite. Under a verdict that is OK, a probe that failed counts as skipped.
func (all *junitSuites) addProbes(d facts.Device, verdictOK bool) {
	for _, o := range d.Probes {
		c := junitCase{Name: o.Probe}
		note := &junitNote{Message: Plain(o.Detail)}
		if o.Bad() && !verdictOK {
			c.Failure = note
		} else if o.Result != facts.Passed {
			c.Skipped = note
		}
		all.add(strings.TrimSpace(d.Number+" "+d.Name()), c)
	}
}

// writeJUnit has a failure exactly when the verdict is not OK.
func (r *Report) writeJUnit(w io.Writer) error {
	all := &junitSuites{Name: "cldoctor"}
	whole := junitCase{Name: Plain(string(r.Request.Command)), Output: r.text(Style{})}
	if r.Facts != nil && r.Run != nil && r.Run.ExitStatus != 0 {
		whole.Failure = &junitNote{Message: Plain(r.Verdict.Summary)}
	}
	all.add("cldoctor", whole)
	for _, f := range r.Findings {
		p := &page{Style: Style{Verbose: true}}
		r.finding(p, f)
		c := junitCase{Name: f.ID + ": " + f.Title, Output: p.String()}
		if f.Severity.AtLeast(r.Request.FailOn) {
			c.Failure, c.Output = &junitNote{Plain(f.Title), c.Output}, ""
		}
		all.add("cldoctor", c)
	}
	for _, skipped := range r.Skipped {
		all.add("cldoctor", junitCase{Name: skipped, Skipped: &junitNote{Message: Plain(skipped)}})
	}
	if r.Facts != nil {
		for _, d := range r.Devices() {
			all.addProbes(d, r.Verdict.OK)
		}
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	return err
}
