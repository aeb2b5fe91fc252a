package redact

import (
	"net/netip"
	"slices"
	"strings"
)

// shapes replaces what is recognised by its look: other people's homes, passwords,
// UUIDs, serial numbers, host names and network addresses.
type shapes struct {
	public *public
	names  *names
	labels *labels
}

// shape is one look.
type shape struct {
	// kind is that of its labels.
	kind string
	// clue is a cheap test, on lower-case text, that spares most strings the pattern.
	clue func(lowered string) bool
	// pattern has the private value in one of its groups.
	pattern pattern
	// harmless, if set, spares some matches.
	harmless func(*shapes, match) bool
	// inPaths marks a look that is sure enough to be sought in paths too, and not only in foreign text.
	inPaths bool
}

// match is a value that has a shape, with the text around it.
type match struct {
	before, value, after string
	content              content
}

func (m match) place() place {
	return placeOf(m.before+m.value, len(m.before), len(m.before)+len(m.value))
}

func atLeast(count int, part string) func(string) bool {
	return func(text string) bool { return strings.Count(text, part) >= count }
}

func mentions(words ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
}

// hasDottedNumber reports whether three numbers follow one another, each after a dot.
func hasDottedNumber(text string) bool {
	dots := 0
	for i := range len(text) {
		switch {
		case text[i] == '.':
			dots++
		case !isDigit(text[i]):
			dots = 0
		case dots >= 3:
			return true
		}
	}
	return false
}

// othersHome is sought in all text: it needs no guess, and the name alone could be any word.
var othersHome = shape{
	kind: "user",
	clue: mentions("/home", "/users/", "/media/"),
	pattern: lazy(`/mnt/[a-z]/Users/([^/:"\n]{1,40})/|` + // Windows allows blanks
		`/(?:homes?\d*|[Uu]sers|media)/([\pL\pN_][\pL\pN_.@+-]*[\pL\pN_]|\pL)`),
	harmless: (*shapes).isNobodysHome,
}

var allShapes = []shape{
	{
		kind:    "secret", // the user and password, or the token, in a URL
		clue:    mentions("://"),
		pattern: lazy(`://([\w.%+-]+:\d*[^\s/\d]\S*|[^\s/]+)@`),
		inPaths: true,
	},
	{
		kind: "secret",
		clue: mentions("passw", "pwd=", "secret", "token", "key", "sig", "authorization"),
		pattern: lazy(`(?i)(?:(?:password|passwd)"? ?[:=] ?|authorization: \w+ |` +
			`(?:secret|token|(?:api|access|license)[_-]?key|[?&]sig\w*)=)` +
			`(?:"([^"\n]+)"|'([^'\n]+)'|([^\s&"',;]+))`),
		harmless: func(_ *shapes, m match) bool { return m.value == hiddenValue },
		inPaths:  true,
	},
	{
		kind:     "uuid",
		clue:     atLeast(4, "-"),
		pattern:  lazy(`(?i)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`),
		harmless: (*shapes).isDesign,
		inPaths:  true,
	},
	{
		kind:    "uuid", // ROCm's form, or the start of NVIDIA's
		clue:    mentions("gpu-", "mig-"),
		pattern: lazy(`\b(?:GPU|MIG)-([0-9a-fA-F]{8,}(?:-[0-9a-fA-F]+)*)\b`),
	},
	{
		kind: "serial",
		clue: mentions("serial", "s/n", "sn:", "sn=", "sn ", "unique", "hive_id"),
		pattern: lazy(`(?i:serial[ _-]?(?:number|num|nr|no|id)?|\bs/?n|(?:unique|hive)[ _]id)[ \t.#:="']+` +
			`([A-Za-z-]*\d[\w-]{3,}|[A-Z]{2,}[\w-]*\d[\w-]*)|` +
			`(?i:serial[ _-]?num(?:ber)?)[ \t]*[:=][ \t]*([A-Z]{6,})\b`),
		// The kernel's serial driver names a port by its PCI address.
		harmless: func(_ *shapes, m match) bool { return m.value == "0000" },
	},
	{
		kind:    "serial", // the filter for one board in config.txt
		clue:    mentions("[0x"),
		pattern: lazy(`(?m)^\s*\[0x([0-9a-fA-F]{8})\]`),
	},
	{
		kind:    "address", // MAC
		clue:    atLeast(5, ":"),
		pattern: lazy(`(?i)(?:^|[^\w:]|[g-z]:)((?:[0-9a-f]{2}:){5,}[0-9a-f]{2})\b`),
	},
	{
		kind:    "address", // MAC, as Windows writes it
		clue:    atLeast(5, "-"),
		pattern: lazy(`(?i)(?:^|[^\w-])((?:[0-9a-f]{2}-){5}[0-9a-f]{2})\b`),
	},
	{
		kind:     "address",
		clue:     func(text string) bool { return strings.Contains(text, "::") || strings.Count(text, ":") >= 7 },
		pattern:  lazy(`(?i)(?:^|[^\w:.]|[g-z]:)([0-9a-f]{1,4}(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{1,4})\b`),
		harmless: isNotIPv6,
	},
	{
		kind:     "address",
		clue:     hasDottedNumber,
		pattern:  lazy(`(?:^|[^\w.])(\d{1,3}(?:\.\d{1,3}){3})\b`),
		harmless: (*shapes).isVersion,
		inPaths:  true,
	},
	{
		kind:    "address", // mail, or a shell's prompt
		clue:    mentions("@"),
		pattern: lazy(`([\w.+-]+@[a-zA-Z][\w-]*(?:\.[\w-]+)*\.[a-zA-Z]{2,})\b|([a-z][\w.-]*@[a-zA-Z][\w-]*):[~/]`),
		inPaths: true,
	},
	{
		kind:     "host",
		clue:     hasDottedName,
		pattern:  lazy(`((?:[a-zA-Z0-9][a-zA-Z0-9-]*\.)+[a-zA-Z]{2,})\b`),
		harmless: (*shapes).isNoPrivateHost,
		inPaths:  true,
	},
	{
		kind: "host", // in a URL, or in a line of the system's log
		clue: func(text string) bool { return strings.Contains(text, "://") || strings.Count(text, ":") >= 3 },
		pattern: lazy(`(?m)://(?:[\w-]+@)?([a-zA-Z][\w-]*)(?:[:/\s]|$)|` +
			`(?:[A-Z][a-z]{2} [ \d]\d [\d:]{8}|\d{4}-\d\d-\d\dT[\d:.+Z-]+) ` +
			`([a-zA-Z][\w-]*) (?:kernel|[\w.-]+\[\d+\]):`),
		harmless: func(s *shapes, m match) bool { return s.names.isHost(m.value) || m.value == "localhost" },
	},
}

func (s *shapes) replace(text string, content content) string {
	lowered := lower(text)
	if othersHome.clue(lowered) {
		text = s.replaceShape(othersHome, text, content)
	}
	for _, shape := range allShapes {
		sought := content == foreign || (content == path && shape.inPaths)
		if sought && shape.clue(lowered) {
			text = s.replaceShape(shape, text, content)
		}
	}
	return text
}

func (s *shapes) replaceShape(shape shape, text string, content content) string {
	edited := splicer{text: text}
	for _, groups := range shape.pattern().FindAllStringSubmatchIndex(text, -1) {
		group := 2 + slices.IndexFunc(groups[2:], func(index int) bool { return index >= 0 })
		start, end := groups[group], groups[group+1]
		m := match{before(text, start), text[start:end], text[end:], content}
		if isLabel(m.value) || (shape.harmless != nil && shape.harmless(s, m)) {
			continue
		}
		label := s.labels.of(shape.kind, m.value)
		// A plain word means something else in other places.
		isWord := !strings.ContainsAny(m.value, "0123456789.:@")
		if shape.kind != "user" && (!isWord || s.public.rarityOf(m.value) == distinctive) {
			s.labels.remember(m.value, label)
		}
		edited.put(start, end, label)
	}
	return edited.String()
}

var (
	// sharedHomes belong to package managers, or to everyone.
	sharedHomes = []string{"linuxbrew", "conda", "shared", "public", "default", "all users", "root"}
	// medium is a board's /media/sd-mmcblk0p1, where a desktop has /media/USER.
	medium = lazy(`^(?:sd[a-z]?\d*\b|mmc|nvme|usb|card\d*\b|cdrom|boot|root)`)
)

func (s *shapes) isNobodysHome(m match) bool {
	if strings.HasSuffix(m.before, "/media/") {
		folder := m.place().head
		if (folder != "/media/" && folder != "/run/media/") || medium().MatchString(m.value) {
			return true
		}
	}
	// The user's own name has a placeholder of its own.
	return s.names.has(m.value) || slices.Contains(sharedHomes, lower(m.value))
}

var aboutDesign = lazy(`(?i)(?:xclbin|interface|logic|shell)[^\n/]{0,30}$`)

func (s *shapes) isDesign(m match) bool {
	return isBlank(m.value) || strings.Contains(s.public.designs, lower(m.value)) || aboutDesign().MatchString(m.before)
}

func isNotIPv6(_ *shapes, m match) bool {
	_, err := netip.ParseAddr(m.value)
	return err != nil || !strings.ContainsAny(m.value, "0123456789") // C++ has names such as face::add
}

var (
	aboutNetwork = lazy(`(?i)(?:\b(?:ip|ipv4|addr|address|host|server|peer|client|inet)[ =:]{1,3}|@|://|/net/|/nfs/)$`)
	towards      = lazy(`(?i)\b(?:src|dst|from|to|at|on|via)\W{1,3}$`)
	aboutVersion = lazy(`(?i)(?:version|release|driver|v3d|llvm|opencl|build)\W{1,3}$`)
)

// isVersion tells 7.1.10.2, which drivers are full of, from an IPv4 address.
func (s *shapes) isVersion(m match) bool {
	const highestVersion = 31
	address, err := netip.ParseAddr(m.value)
	goesOn := len(m.after) > 1 && m.after[0] == '.' && isAlphanumeric(m.after[1])
	switch {
	case err != nil || goesOn || address.IsLoopback() || address.IsUnspecified():
		return true
	case aboutNetwork().MatchString(m.before) || strings.HasPrefix(m.value, "192.168."):
		return false
	case m.content == path || m.place().isAbsolute():
		return true
	case hasWord(s.public.versions, m.value) || aboutVersion().MatchString(m.before):
		return true
	case address.IsPrivate() || address.As4()[0] > highestVersion:
		return false
	}
	return !towards().MatchString(m.before) && !strings.HasPrefix(m.after, ":")
}
