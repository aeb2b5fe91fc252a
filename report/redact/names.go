package redact

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// names replaces home folders, user names and host names.
type names struct {
	secrets []secret
	sudo    bool
}

type secret struct {
	text, placeholder string
	// common marks a name that is also an everyday word here, and is private only beside certain others.
	common bool
}

// everyday are default accounts, default host names and parts of paths.
const everyday = `root user admin ubuntu debian fedora centos arch alpine nixos linux localhost raspberry raspberrypi orangepi nanopi odroid
	firefly radxa rock rockchip khadas linaro jetson tegra petalinux buildroot armbian docker local share home class devices module firmware
	boot proc config vendor vendors test data main include source none true false unknown video render skylake pthread llvmpipe qualcomm broadcom
	lib usr bin dev etc opt sys var tmp run mnt bus soc dri drm pci gnu x86 arm app api int out log rom src www git neo llvm python`

var boardName = regexp.MustCompile(`^(rk|imx|bcm|sun|zcu|zynq)\d`)

func isCommon(name string, rules []*checks.Rule) bool {
	name = strings.ToLower(name)
	return len(name) <= 2 || boardName.MatchString(name) || slices.Contains(strings.Fields(everyday), name) ||
		slices.ContainsFunc(rules, func(r *checks.Rule) bool {
			text := strings.ToLower(r.ID + " " + r.Summary + " " + r.Why + " " + r.Advice)
			return strings.Contains(text, name) && slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return !isAlphanumeric(r) }), name)
		})
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func newNames(id host.Identity, rules []*checks.Rule, sudo bool) *names {
	n := &names{sudo: sudo}
	for _, home := range id.Homes {
		// A service's home can be a folder of the system, which says nothing about anyone.
		if home = filepath.Clean(home); strings.Count(home, "/") > 1 && !host.Matches(home, "/usr/*", "/var/tmp", "/dev/*") || home == "/root" {
			n.secrets = append(n.secrets, secret{text: home, placeholder: homeVariable})
		}
	}
	add := func(name, placeholder string) {
		if name != "" && name != "root" && !slices.ContainsFunc(n.secrets, func(s secret) bool { return s.text == name }) {
			n.secrets = append(n.secrets, secret{name, placeholder, isCommon(name, rules)})
		}
	}
	short, _, _ := strings.Cut(id.Host, ".")
	for _, user := range append([]string{id.User}, id.Others...) {
		add(user, userVariable)
	}
	add(id.Host, hostVariable)
	add(short, hostVariable)
	slices.SortStableFunc(n.secrets, func(a, b secret) int { return len(b.text) - len(a.text) })
	return n
}

var (
	beforeUser = regexp.MustCompile(`(?i)(/home/|/users/|/media/|~|\buser(name)?[ =:]+['"]?|\blogname=|usermod -aG \S+ |\bpytest-of-)$`)
	afterUser  = regexp.MustCompile(`^(@[a-zA-Z$]| is (not )?member of)`)
	beforeHost = regexp.MustCompile(`(?i)(\w@|\bhost(name)?[ =:]+['"]?|built at )$`)
)

// at reports whether the secret stands at text[i:] as a word of its own.
func (s secret) at(text string, i int) bool {
	end := i + len(s.text)
	if end > len(text) || !strings.EqualFold(text[i:end], s.text) || s.placeholder == homeVariable && text[i:end] != s.text {
		return false
	}
	before, after := text[max(0, i-64):i], text[end:]
	joinedBefore := i > 0 && isAlphanumeric(rune(text[i-1])) && !strings.HasSuffix(before, `\n`) && !strings.HasSuffix(before, "-I") && !strings.HasSuffix(before, `\ufeff`)
	switch {
	case joinedBefore || after != "" && isAlphanumeric(rune(after[0])) || strings.HasSuffix(before, "$"):
		return false
	case s.placeholder == homeVariable:
		return after == "" || !strings.ContainsRune("-_", rune(after[0]))
	case !s.common:
		return true
	case s.placeholder == userVariable:
		return beforeUser.MatchString(before) && text[i:end] == s.text || afterUser.MatchString(after)
	}
	return beforeHost.MatchString(before) && text[i:end] == s.text
}

func (n *names) replace(text string, inCommand bool) string {
	var out strings.Builder
	quote := "" // the one that is open
	for i := 0; i < len(text); {
		j := slices.IndexFunc(n.secrets, func(s secret) bool { return s.text[0]|0x20 == text[i]|0x20 && s.at(text, i) })
		if j < 0 {
			switch c := text[i : i+1]; {
			case quote == "" && c == "'" && strings.HasSuffix(text[:i], "$"):
				quote = "$'"
			case quote == "" && (c == "'" || c == `"`):
				quote = c
			case strings.HasSuffix(quote, c):
				quote = ""
			}
			out.WriteByte(text[i])
			i++
			continue
		}
		placeholder := n.secrets[j].placeholder
		if inCommand {
			placeholder = n.expansion(placeholder, quote)
		}
		out.WriteString(placeholder)
		i += len(n.secrets[j].text)
	}
	if inCommand {
		return strings.NewReplacer(`$''"$`, `"$`, `''"$`, `"$`).Replace(out.String())
	}
	return out.String()
}

// expansion is a variable written so that a shell expands it inside the given quote.
func (n *names) expansion(variable, quote string) string {
	if variable == userVariable && n.sudo {
		variable = "${SUDO_USER:-$USER}"
	}
	switch quote {
	case "'", "$'":
		return `'"` + variable + `"` + quote
	case `"`:
		return variable + `""`
	}
	return `"` + variable + `"`
}
