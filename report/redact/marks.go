package redact

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cldoctor/probe/host"
	"cldoctor/report"
)

// marks replaces what is recognised by its shape: UUIDs, serial numbers, network
// addresses and other people's homes. Equal values get equal labels.
type marks struct {
	labels map[string]string
	counts map[string]int
	// public are the UUIDs of designs and shells, which tell nothing about a machine.
	public []string
	// known are values to hide in any context, with their kinds.
	known [][2]string
	user  string
	homes []string
}

func newMarks(r *report.Report, id host.Identity) *marks {
	m := &marks{labels: map[string]string{}, counts: map[string]int{}, user: id.User, homes: id.Homes}
	for _, serial := range id.Serials {
		m.known = append(m.known, [2]string{"serial", serial})
	}
	if r.Facts == nil {
		return m
	}
	for _, d := range r.Devices() {
		if digits := strings.ReplaceAll(d.Properties.Text("CL_DEVICE_UUID_KHR"), "-", ""); len(digits) == 32 && strings.Trim(digits, "0") != "" {
			m.known = append(m.known, [2]string{"uuid", digits})
		}
	}
	if r.Xclbin != nil {
		m.public = append(m.public, r.Xclbin.UUID)
	}
	if r.Run != nil {
		for _, failure := range r.Run.Failures {
			if failure.Binary != nil && failure.Binary.Xclbin != nil {
				m.public = append(m.public, failure.Binary.Xclbin.UUID)
			}
		}
	}
	for path, file := range r.Lookups.Files {
		if filepath.Base(path) == "xclbinuuid" {
			m.public = append(m.public, strings.Fields(file.Text)...)
		}
	}
	return m
}

func (m *marks) label(kind, value string) string {
	key := kind + strings.ToLower(strings.ReplaceAll(value, "-", ""))
	if m.labels[key] == "" {
		m.counts[kind]++
		m.labels[key] = fmt.Sprintf("redacted-%s-%d", kind, m.counts[kind])
	}
	return m.labels[key]
}

// shape is a pattern whose second group is private, unless keep says otherwise.
// clue is a cheap test that spares most strings the pattern.
type shape struct {
	kind    string
	clue    func(text string) bool
	pattern func() *regexp.Regexp
	keep    func(m *marks, before, value, after string) bool
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func atLeast(count int, part string) func(string) bool {
	return func(text string) bool { return strings.Count(text, part) >= count }
}

func mentions(words ...string) func(string) bool {
	return func(text string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
}

var shapes = []shape{
	{"uuid", atLeast(4, "-"), lazy(`(?i)()([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`), func(m *marks, before, value, _ string) bool {
		return slices.Contains(m.public, strings.ToLower(value)) || strings.Trim(value, "0-") == "" || aboutDesign().MatchString(before)
	}},
	{"uuid", mentions("gpu-", "mig-"), lazy(`(\b(?:GPU|MIG)-)([0-9a-fA-F]{8,})\b`), nil},
	{"serial", mentions("serial", "s/n", "unique_id", "hive_id"), lazy(`(?i)((?:serial[ _-]?(?:number|num|no\.?)?|\bs/n)\s*[:=]\s*"?|serial[ _-]?(?:number|no\.?)? +|(?:unique|hive)_id )([a-z-]*\d[\w-]{3,})`), isLabel},
	{"serial", mentions("[0x"), lazy(`(?m)(^\s*\[0x)([0-9a-fA-F]{8})\]`), nil}, // config.txt's filter
	{"address", atLeast(5, ":"), lazy(`(?i)(^|[^\w:]|[g-z]:)((?:[0-9a-f]{2}:){5,}[0-9a-f]{2})\b`), nil},
	{"address", atLeast(5, "-"), lazy(`(?i)(^|[^\w-])((?:[0-9a-f]{2}-){5}[0-9a-f]{2})\b`), nil},
	{"address", atLeast(2, ":"), lazy(`(?i)(^|[^\w:.]|[g-z]:)([0-9a-f]{1,4}(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{1,4})\b`), func(_ *marks, _, value, _ string) bool {
		_, err := netip.ParseAddr(value)
		return err != nil || !strings.ContainsAny(value, "0123456789")
	}},
	{"address", atLeast(3, "."), lazy(`(^|[^\w.])(\d{1,3}(?:\.\d{1,3}){3})\b`), looksLikeVersion},
	{"address", mentions("@"), lazy(`()([\w.+-]+@[a-zA-Z][\w-]*(?:\.[\w-]+)*\.[a-zA-Z]{2,})\b`), nil},
	{"user", mentions("/home/", "/users/", "/media/"), lazy(`((?:^|[^\w.-])(?:(?:/[\w.-]+)*/(?:home|Users)|(?:/run)?/media)/)([\w.-]+)`), func(m *marks, before, value, after string) bool {
		return value == m.user || isLabel(m, before, value, after) || m.isOwnHome("/home/"+value) || isMedium(before, value)
	}},
}

var (
	medium       = lazy(`^(sd|mmc|nvme|usb|card|cdrom|boot|root)`)
	aboutDesign  = lazy(`(?i)(xclbin|interface|logic|shell)[^\n]{0,30}$`)
	aboutNetwork = lazy(`(?i)(\b(ip|ipv4|addr|address|host|server|peer|client|src|dst|from|to|at|on|via|inet)\W{1,3}|@|//)$`)
	aboutVersion = lazy(`(?i)(version|release|driver|v3d|llvm|opencl|build)\W{1,3}$`)
)

// isMedium tells a board's /media/sd-mmcblk0p1 from a desktop's /media/USER.
func isMedium(before, value string) bool {
	return strings.HasSuffix(before, "/media/") && medium().MatchString(value)
}

func isLabel(_ *marks, _, value, _ string) bool { return strings.HasPrefix(value, "redacted-") }

func (m *marks) isOwnHome(path string) bool {
	return slices.ContainsFunc(m.homes, func(home string) bool { return strings.HasPrefix(home+"/", path+"/") })
}

// looksLikeVersion tells 7.1.10.2, which drivers are full of, from an IPv4 address.
func looksLikeVersion(_ *marks, before, value, after string) bool {
	address, err := netip.ParseAddr(value)
	switch {
	case err != nil || len(after) > 1 && after[0] == '.' && isAlphanumeric(rune(after[1])) || aboutVersion().MatchString(before):
		return true
	case address.IsPrivate() || address.As4()[0] >= 32:
		return false
	}
	return !aboutNetwork().MatchString(before) && !strings.HasPrefix(after, ":")
}

func (m *marks) replace(text string) string {
	for _, known := range m.known {
		if strings.Contains(text, known[1]) {
			text = strings.ReplaceAll(text, known[1], m.label(known[0], known[1]))
		}
	}
	for _, s := range shapes {
		if !s.clue(text) {
			continue
		}
		var out strings.Builder
		done := 0
		for _, match := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[4], match[5]
			if s.keep == nil || !s.keep(m, text[max(0, start-64):start], text[start:end], text[end:]) {
				out.WriteString(text[done:start] + m.label(s.kind, text[start:end]))
				done = end
			}
		}
		text = out.String() + text[done:]
	}
	return text
}
