package redact

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// names replaces the home folders, user names and host names of an identity.
type names struct {
	// Both lists have the longest first.
	homes  []string
	names  []name
	shell  host.Shell
	labels *labels
}

type name struct {
	text string
	// kind is that of its label: "user" or "host".
	kind string
	// variable is its placeholder, if it has one.
	variable string
	rarity   rarity
}

func newNames(id host.Identity, public *public, labels *labels) *names {
	n := &names{shell: id.Shell, labels: labels}
	for _, home := range id.Homes {
		if home = filepath.Clean(home); isPersonal(home) {
			n.homes = append(n.homes, home)
		}
	}
	add := func(text, kind, variable string) {
		if text != "" && text != "root" && !isLabel(text) && !n.has(text) {
			n.names = append(n.names, name{text, kind, variable, public.rarityOf(text)})
		}
	}
	add(id.Shell.User, "user", userVariable)
	for _, user := range append([]string{id.User}, id.Others...) {
		add(user, "user", "")
		// A directory service's users are name@domain or DOMAIN\name, and their folders have only the name.
		short, _, _ := strings.Cut(user[strings.LastIndexByte(user, '\\')+1:], "@")
		add(short, "user", "")
	}
	short, domain, _ := strings.Cut(id.Host, ".")
	add(id.Host, "host", hostVariable)
	add(short, "host", "")
	if strings.Contains(domain, ".") {
		add(domain, "host", "")
	}
	slices.SortStableFunc(n.homes, func(a, b string) int { return len(b) - len(a) })
	slices.SortStableFunc(n.names, func(a, b name) int { return len(b.text) - len(a.text) })
	return n
}

// isPersonal tells a person's home from that of root or a service, which says nothing about anyone.
func isPersonal(home string) bool {
	system := host.Matches(home, "/", "/*", "/usr/*", "/opt/*", "/var/*", "/dev/*", "/run/*")
	return filepath.IsAbs(home) && !system
}

func (n *names) has(text string) bool {
	return slices.ContainsFunc(n.names, func(name name) bool { return name.text == text })
}

// isHost reports whether text is this host's name, in full or in part.
func (n *names) isHost(text string) bool {
	return slices.ContainsFunc(n.names, func(name name) bool {
		return name.kind == "host" && strings.EqualFold(name.text, text)
	})
}

// user is what stands for text that is known to be a user's name.
func (n *names) user(text string) string {
	switch {
	case text == "root" || text == userVariable || isLabel(text):
		return text
	case text == n.shell.User:
		return userVariable
	}
	return n.labels.of("user", text)
}

func (n *names) replaceHomes(text string) string {
	for _, home := range n.homes {
		edited := splicer{text: text}
		for i := range occurrences(text, home) {
			if end := i + len(home); startsPath(text, i) && endsComponent(text, end) {
				edited.put(i, end, n.home(home))
			}
		}
		text = edited.String()
	}
	return text
}

// home is what stands for a home folder. Only one can be $HOME: a link and the folder that it leads to are two paths.
func (n *names) home(home string) string {
	switch {
	case home == n.shell.Home:
		return homeVariable
	case filepath.Dir(home) == "/home":
		return "/home/" + n.user(filepath.Base(home))
	}
	return "/" + n.labels.of("home", home)
}

func (n *names) replace(text string, content content) string {
	lowered := lower(text)
	for _, name := range n.names {
		if strings.Contains(lowered, lower(name.text)) {
			text = n.replaceName(name, text, content)
			lowered = lower(text)
		}
	}
	return text
}

func (n *names) replaceName(name name, text string, content content) string {
	edited := splicer{text: text}
	for start := range occurrences(lower(text), lower(name.text)) {
		end := start + len(name.text)
		for name.rarity == distinctive && end < len(text) && isDigit(text[end]) { // a second account, or the next node
			end++
		}
		switch found := text[start:end]; {
		case !name.standsAt(text, start, end, content):
		case found == name.text && name.variable != "":
			edited.put(start, end, name.variable)
		default:
			edited.put(start, end, n.labels.of(name.kind, found))
		}
	}
	return edited.String()
}

// standsAt reports whether text[start:end], which is spelled like the name, is the name.
// The less rare it is, the more the text around it must say so.
func (n name) standsAt(text string, start, end int, content content) bool {
	const shortestInLibrary = 5 // libnuma is nobody's
	inLibrary := n.rarity == distinctive && len(n.text) >= shortestInLibrary && strings.HasSuffix(text[:start], "lib")
	if !endsWord(text, end) || (!startsWord(text, start) && !inLibrary) || strings.HasSuffix(text[:start], "$") {
		return false
	}
	place := placeOf(text, start, end)
	sameCase := text[start:end] == n.text
	switch {
	case n.rarity == distinctive:
		return !place.inKernelFolder()
	case place.isUsersFolder() || (sameCase && n.isIntroduced(before(text, start), text[end:])):
		return true
	case n.rarity == generic || place.inSystemFolder() || place.isLibrary():
		return false
	case content == path || place.isPath():
		return sameCase || place.isAbsolute()
	}
	return content == foreign && n.rarity == ordinary && sameCase && n.endsPhrase(before(text, start), text[end:])
}

var (
	beforeUser = lazy(`(?i)(?:(?:\b|_)(?:user|username|logname|login|owner)[ =:'"]+|~|uid=\d+\(|` +
		`usermod -aG \S+ |chown (?:-R )?)$`)
	// What follows the @ is a host, and not the address of a node in the device tree.
	afterUser  = lazy(`^(?:@(?:\$|[\w-]*[g-zG-Z])| is (?:not )?(?:a )?member of)`)
	beforeHost = lazy(`(?i)(?:\w@|://|\d\d:\d\d:\d\d |\bhost(?:name)?[ =:'"]+|built at )$`)

	towardsUser = lazy(`\b(?:for|by|of|as|group) ['"]?$`)
	towardsHost = lazy(`\b(?:on|at|from|to) ['"]?$`)
	phraseEnd   = lazy(`^(?:$|[\n,;:)'"]|\.(?:\s|$)| (?:on|at) )`)
)

// isIntroduced reports whether the words beside a name say that it is a user's or a host's.
func (n name) isIntroduced(before, after string) bool {
	if n.kind == "host" {
		return beforeHost().MatchString(before)
	}
	return beforeUser().MatchString(before) || afterUser().MatchString(after)
}

// endsPhrase tells "denied for max" from "for max speed".
func (n name) endsPhrase(before, after string) bool {
	towards := towardsUser
	if n.kind == "host" {
		towards = towardsHost
	}
	return towards().MatchString(before) && phraseEnd().MatchString(after)
}
