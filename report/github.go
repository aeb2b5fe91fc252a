package report

import (
	"fmt"
	"strings"

	"cldoctor/checks"
)

// Annotations gives the workflow commands that show findings on a GitHub Actions run.
func (r *Report) Annotations() string {
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var text strings.Builder
	for _, f := range r.Findings {
		if f.Severity != checks.Error && f.Severity != checks.Warning {
			continue
		}
		p := &page{}
		r.finding(p, f)
		title := property.Replace(Plain("cldoctor " + f.ID))
		fmt.Fprintf(&text, "::%s title=%s::%s\n", f.Severity, title, data.Replace(strings.TrimSpace(p.String())))
	}
	return text.String()
}
