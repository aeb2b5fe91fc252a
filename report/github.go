package report

import (
	"strings"

	"cldoctor/checks"
)

// Annotations gives the workflow commands that show findings on a GitHub Actions run.
func (r *Report) Annotations() string {
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var text strings.Builder
	for _, f := range checks.Filter(r.Findings, func(f checks.Finding) bool { return f.Severity == checks.Error || f.Severity == checks.Warning }) {
		p := &page{}
		r.finding(p, f)
		text.WriteString("::" + string(f.Severity) + " title=" + property.Replace(Plain("cldoctor "+f.ID)) + "::" + data.Replace(strings.TrimSpace(p.String())) + "\n")
	}
	return text.String()
}
