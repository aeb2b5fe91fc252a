package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cldoctor/checks"
)

// Limits, in bytes. markdownLimit keeps below the 65,536 characters of a GitHub issue,
// with room for the person's own words.
const (
	markdownLimit = 60000
	detailLimit   = 20000
	findingLimit  = 6000
	inlineLimit   = 1000
)

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$!]")
	backticks = regexp.MustCompile("`+")
	// GitHub would make links of these, and notify people.
	autolinks = strings.NewReplacer(
		"@", "@<!-- -->", "#", "#<!-- -->", "://", ":<!-- -->//", "www.", "www<!-- -->.")
)

// inline makes text safe to stand outside a code block.
func inline(text string) string {
	text = Plain(text[:min(len(text), inlineLimit)])
	return autolinks.Replace(markup.ReplaceAllString(text, `\$0`))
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

// folded hides body until the reader clicks on summary.
func folded(summary, body string) string {
	if body == "" {
		return ""
	}
	return "<details><summary>" + summary + "</summary>\n\n" + body + "</details>\n\n"
}

// markdownBlocks gives the parts of the page, the most important first.
func (r *Report) markdownBlocks() []string {
	command, summary := inline(string(r.Request.Command)), inline(r.Verdict.Summary)
	blocks := []string{fmt.Sprintf("### cldoctor %s\n\n**%s**\n\n", command, summary)}
	for _, f := range r.Findings {
		title := inline(titleOf(f.Statement))
		heading := fmt.Sprintf("#### %s: %s (%s)\n\n", inline(string(f.Severity)), title, inline(f.ID))
		blocks = append(blocks, heading+fenced("text", findingLimit, func(p *page) { r.findingBody(p, f) }))
	}
	blocks = append(blocks, fenced("text", detailLimit, func(p *page) {
		p.Verbose = false
		r.overview(p)
		p.gap()
		r.notes(p)
		p.say("cldoctor %s", r.Tool)
	}))
	if r.Facts == nil {
		return blocks
	}

	blocks = append(blocks, folded("Machine, loader and drivers", fenced("text", detailLimit, r.setup)))
	for _, d := range r.Devices() {
		if len(d.Probes) == 0 {
			continue
		}
		probes := fenced("text", detailLimit, func(p *page) {
			p.say("%s", d.Name())
			p.probes(d)
		})
		blocks = append(blocks, folded("Probes", probes))
	}
	if !r.Request.All { // or the overview has them
		blocks = append(blocks, folded("Properties", fenced("text", 2*detailLimit, r.properties)))
	}
	return blocks
}

func (r *Report) markdown() string {
	var text strings.Builder
	dropped := 0
	for _, block := range r.markdownBlocks() {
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
	setup := r.setupFacts()
	for _, name := range slices.Sorted(maps.Keys(setup)) {
		p.hanging("", 4, name+": "+setup[name])
	}
}
