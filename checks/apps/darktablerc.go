package apps

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
)

// darktablerc is the settings that bear on OpenCL, from one file and the command line.
type darktablerc struct {
	path   string
	values map[string]string
	// given has the keys that --conf sets.
	given []string
}

func darktableSwitches(m *checks.Machine) (all []Switch) {
	if options(m, "--disable-opencl") != nil {
		f := darktableOff.Finding().Seen("the command has --disable-opencl").Fix("Leave that option out.")
		return []Switch{{Finding: f}}
	}
	for _, folder := range darktableFolders(m) {
		rc := readDarktablerc(m, filepath.Join(folder, "darktablerc"))
		if rc.isOff("opencl") {
			all = append(all, Switch{Finding: rc.turnOn(darktableOff.Finding(), "opencl"), Saved: true})
		}
		for _, d := range reachable(m) {
			if f, barred := rc.judge(m, d); barred {
				bars := func(other facts.Device) bool { return other.Key == d.Key }
				all = append(all, Switch{Finding: f, Bars: bars, Saved: true})
			}
		}
	}
	return all
}

// darktableFolders is the one that a run used, or else those of each way to install it.
func darktableFolders(m *checks.Machine) []string {
	if given := options(m, "--configdir "); given != nil {
		return given[len(given)-1:]
	}
	folders := []string{expand(m, "$XDG_CONFIG_HOME/darktable")}
	if m.Run == nil {
		folders = append(folders,
			expand(m, "$HOME/.var/app/org.darktable.Darktable/config/darktable"),
			expand(m, "$HOME/snap/darktable/current/.config/darktable"))
	}
	return checks.Filter(folders, filepath.IsAbs)
}

var (
	darktableKey = regexp.MustCompile(`^(opencl|clplatform_[a-z0-9]+|cldevice_v\d+_[a-z0-9]+)$`)
	notInKey     = regexp.MustCompile(`[^a-z0-9]`)
)

// darktableValues reads lines as darktable does: blanks count except at the end, and the last line for a key wins.
func darktableValues(lines []string) map[string]string {
	values := map[string]string{}
	for _, line := range lines {
		key, value, has := strings.Cut(strings.TrimRight(line, " \t\r\n"), "=")
		if has && darktableKey.MatchString(key) {
			values[key] = value
		}
	}
	return values
}

func readDarktablerc(m *checks.Machine, path string) darktablerc {
	saved := m.Settings(path, "OpenCL's keys", func(text string) (lines []string) {
		values := darktableValues(strings.Split(text, "\n"))
		for _, key := range slices.Sorted(maps.Keys(values)) {
			lines = append(lines, key+"="+values[key])
		}
		return lines
	})
	given := options(m, "--conf ")
	return darktablerc{path, darktableValues(append(saved, given...)), slices.Collect(maps.Keys(darktableValues(given)))}
}

// isOff is false for a value that is neither true nor false, which darktable replaces with its default.
func (rc darktablerc) isOff(key string) bool { return strings.EqualFold(rc.values[key], "false") }

func (rc darktablerc) turnOn(f checks.Finding, key string) checks.Finding {
	return rc.mend(f, key, "Close darktable, and switch it on:", "s/^"+key+"=.*/"+key+"=TRUE/")
}

// mend quotes a key's line, and changes it with a script for sed.
func (rc darktablerc) mend(f checks.Finding, key, advice, script string) checks.Finding {
	if slices.Contains(rc.given, key) {
		return f.Seenf("the command has --conf %s=%s", key, rc.values[key]).Fix("Leave that option out.")
	}
	f = f.Seenf("%s has %s=%s", rc.path, key, rc.values[key])
	return f.Fix(advice, checks.EditLines{Path: rc.path, Scripts: []string{script}, Label: "." + key, Own: true})
}

func (rc darktablerc) judge(m *checks.Machine, d facts.Device) (f checks.Finding, barred bool) {
	if key := rc.platformKey(m, d); rc.isOff(key) {
		f = darktablePlatform.Found("darktable has the platform %s switched off", d.Platform.Properties.Name())
		return rc.turnOn(f, key), true
	}
	if key := rc.deviceKey(d); isDisabled(rc.values[key]) {
		f = darktableDisabled.Found("darktable remembers %s as disabled", d.Name())
		f = rc.mend(f, key, "Close darktable, and delete the line, so that it looks at the device afresh:", "/^"+key+"=/d")
		return f.Seen("the eighth number disables the device"), true
	}
	return f, false
}

// canonical is a name as darktable puts it into a key.
func canonical(name string) string { return notInKey.ReplaceAllString(strings.ToLower(name), "") }

var intelAlias = regexp.MustCompile(`^clplatform_intelropencl(|uhd|iris|irispro)graphics$`)

// platformKey is the switch that a device's platform comes under.
func (rc darktablerc) platformKey(m *checks.Machine, d facts.Device) string {
	const intel, other = "clplatform_intelropenclhdgraphics", "clplatform_other"
	key := "clplatform_" + canonical(d.Platform.Properties.Name())
	if _, has := rc.values[key]; has {
		return key
	}
	// A release that lacks the aliases shows itself by asking about the platform, and not about its device.
	passedOver := m.Run != nil && metPlatform(m.Run, d) && met(m.Run, d).Name == ""
	if intelAlias.MatchString(key) && (rc.isOff(intel) || !passedOver) {
		return intel
	}
	return other
}

// deviceKey is that of a device's line, or "". An upgrade leaves the lines of the older format behind.
func (rc darktablerc) deviceKey(d facts.Device) string {
	platform, name := canonical(d.Platform.Properties.Name()), d.Properties.Name()
	short, _, _ := strings.Cut(name, "(") // what is left of a Mesa device's
	formats := map[int][]string{4: {canonical(name)}, 5: {platform + canonical(name), platform + canonical(short)}}
	newest := 0
	for key := range rc.values {
		if rest, is := strings.CutPrefix(key, "cldevice_v"); is {
			digits, _, _ := strings.Cut(rest, "_")
			format, _ := strconv.Atoi(digits)
			newest = max(newest, format)
		}
	}
	keys := checks.Map(formats[newest], func(end string) string { return "cldevice_v" + strconv.Itoa(newest) + "_" + end })
	key, _ := checks.First(keys, func(key string) bool { return rc.values[key] != "" })
	return key
}

// isDisabled reads a device's line, which darktable discards if its width or height is out of range.
func isDisabled(line string) bool {
	const width, height, disabled = 3, 4, 7
	numbers := checks.Map(strings.Fields(line), func(word string) int64 {
		n, _ := strconv.ParseInt(word, 0, 32)
		return n
	})
	inRange := func(n int64) bool { return n >= 2 && n <= 512 }
	return len(numbers) > disabled && inRange(numbers[width]) && inRange(numbers[height]) && numbers[disabled] != 0
}
