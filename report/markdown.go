package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// markdownLimit keeps below the 65,536 characters of a GitHub issue, with room for the person's own words.
const markdownLimit = 60000

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$!]")
	backticks = regexp.MustCompile("`+")
	// GitHub would make links of these, and notify people.
	autolinks = strings.NewReplacer("@", "@<!-- -->", "#", "#<!-- -->", "://", ":<!-- -->//", "www.", "www<!-- -->.")
)

func inline(text string) string {
	return autolinks.Replace(markup.ReplaceAllString(Plain(text[:min(len(text), 1000)]), `\$0`))
}

// fenced puts the start of a page into a code block that nothing on the page can close.
func fenced(language string, most int, write func(*page)) string {
	p := &page{Style: Style{Verbose: true, Width: 100}}
	write(p)
	text, fence := p.String(), "```"
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "\n[cut; the JSON report has the rest]\n"
	}
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	if text == "" {
		return ""
	}
	return fence + language + "\n" + text + fence + "\n\n"
}

func folded(summary, body string) string {
	if body == "" {
		return ""
	}
	return "<details><summary>" + summary + "</summary>\n\n" + body + "</details>\n\n"
}

func (r *Report) markdown() string {
	const findingLimit, detailLimit = 6000, 20000
	blocks := []string{fmt.Sprintf("### cldoctor %s\n\n**%s**\n\n", inline(string(r.Request.Command)), inline(r.Verdict.Summary))}
	for _, f := range r.Findings {
		guess := map[bool]string{true: "possibly: "}[f.Suspected]
		blocks = append(blocks, fmt.Sprintf("#### %s: %s%s (%s)\n\n", inline(string(f.Severity)), guess, inline(f.Title), inline(f.ID))+
			fenced("text", findingLimit, func(p *page) { r.findingBody(p, f) }))
	}
	blocks = append(blocks, fenced("text", detailLimit, func(p *page) {
		p.Verbose = false
		r.overview(p)
		p.gap()
		r.notes(p)
		p.say("cldoctor %s", r.Tool)
	}))
	if r.Facts != nil {
		blocks = append(blocks, folded("Machine, loader and drivers", fenced("text", detailLimit, r.setup)))
		for _, d := range checks.Filter(r.Devices(), func(d facts.Device) bool { return len(d.Probes) > 0 }) {
			blocks = append(blocks, folded("Probes", fenced("text", detailLimit, func(p *page) { p.say("%s", d.Name()); p.probes(d) })))
		}
		if !r.Request.All {
			blocks = append(blocks, folded("Properties", fenced("text", 2*detailLimit, r.properties)))
		}
	}

	var text strings.Builder
	dropped := 0
	for _, block := range blocks {
		if text.Len()+len(block) > markdownLimit {
			dropped++
		} else {
			text.WriteString(block)
		}
	}
	if dropped > 0 {
		fmt.Fprintf(&text, "%s did not fit here. The JSON report has everything.\n", checks.Count(dropped, "part"))
	}
	return text.String()
}

// setup lists the facts that a maintainer asks for first.
func (r *Report) setup(p *page) {
	facts := r.setupFacts()
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		p.hanging("", 4, name+": "+facts[name])
	}
}
