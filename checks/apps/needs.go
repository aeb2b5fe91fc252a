package apps

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// These make the usual needs. A property that the device did not answer is never lacking.

func needsYes(rule *checks.Rule, property, what string) Need {
	lacking := func(d facts.Device) bool { return d.Properties.Denies(property) }
	return Need{Rule: rule, What: what, Property: property, Lacking: lacking}
}

func needsBytes(rule *checks.Rule, property string, least uint64, of string) Need {
	lacking := func(d facts.Device) bool {
		return d.Properties[property] != nil && d.Properties.Number(property) < least
	}
	return Need{Rule: rule, What: humanize.IBytes(least) + " of " + of, Property: property, Lacking: lacking}
}

// needsExtension asks for any extension with this in its name.
func needsExtension(rule *checks.Rule, part string) Need {
	const property = "CL_DEVICE_EXTENSIONS"
	lacking := func(d facts.Device) bool {
		return d.Properties[property] != nil && !strings.Contains(d.Properties.Text(property), part)
	}
	return Need{Rule: rule, What: "an extension for " + part, Property: property, Lacking: lacking}
}

// only limits a need to some devices.
func (n Need) only(where func(facts.Device) bool) Need {
	lacking := n.Lacking
	n.Lacking = func(d facts.Device) bool { return where(d) && lacking(d) }
	return n
}

// late marks a need that shows only once the device is open.
func (n Need) late(ended func(*facts.Run) bool) Need {
	n.Late = ended
	return n
}

// answer words a property of a device or of its platform.
func answer(d facts.Device, property string) string {
	switch {
	case strings.HasSuffix(property, "_EXTENSIONS"):
		return property + " has no such name"
	case strings.HasSuffix(property, "_SIZE"):
		return property + " is " + humanize.IBytes(d.Properties.Number(property))
	case strings.HasPrefix(property, "CL_PLATFORM_"):
		return property + " is " + d.Platform.Properties.Text(property)
	case property == "CL_DEVICE_TYPE":
		return fmt.Sprint(property, " is ", d.Properties.Type())
	}
	return fmt.Sprintf("%s is %s", property, d.Properties[property])
}
