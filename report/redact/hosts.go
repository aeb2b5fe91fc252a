package redact

import (
	"slices"
	"strings"
)

// A name with dots can be a host, a file, a symbol or a finding's ID. Its last part decides.
var (
	// sureEndings end nothing but hosts.
	sureEndings = strings.Fields("com org edu gov mil lan localdomain intranet arpa")
	// likelyEndings end other things too, so that the name must have three parts, or stand where a host does.
	likelyEndings = strings.Fields(`net int io ai dev cloud local internal corp home cluster
		at au be br ca ch cn cz de dk es eu fi fr gr hk hu ie il in ir it jp kr mx nl no nz pl pt ro ru se sg tr tw
		ua uk us za`)
	// fileEndings are never a host's.
	fileEndings = strings.Fields("so icd lay cl h c cpp bc ll py sh conf txt log json xml xclbin bin bak disabled gz")

	// publicSites are those that drivers send people to.
	publicSites = strings.Fields(`amd.com apple.com archlinux.org arm.com conda-forge.org debian.org fedoraproject.org
		freedesktop.org github.com github.io gitlab.com gnu.org intel.com kernel.org khronos.org llvm.org mesa3d.org
		nvidia.com nxp.com opensuse.org portablecl.org raspberrypi.com raspberrypi.org readthedocs.io redhat.com
		ubuntu.com x.org xilinx.com localhost.localdomain`)

	beforeHostName = lazy(`(?i)(?:@|://|/afs/|/net/|\b(?:host|hostname|server)[ =:'"]+)$`)
)

// hasDottedName reports whether text has a dot before a word that is no file's ending.
func hasDottedName(lowered string) bool {
	for i := range occurrences(lowered, ".") {
		end := i + 1
		for end < len(lowered) && isAlphanumeric(lowered[end]) {
			end++
		}
		word := lowered[i+1 : end]
		isEnding := i > 0 && isAlphanumeric(lowered[i-1]) && len(word) > 1 && !isDigit(word[0])
		if isEnding && !slices.Contains(fileEndings, word) {
			return true
		}
	}
	return false
}

func (s *shapes) isNoPrivateHost(m match) bool {
	parts := strings.Split(lower(m.value), ".")
	ending := parts[len(parts)-1]
	site := strings.Join(parts[len(parts)-2:], ".")
	isOwn := s.names.isHost(parts[0])
	switch {
	case s.names.isHost(m.value) || slices.Contains(fileEndings, ending) || slices.Contains(parts, "so"):
		return true
	case slices.Contains(publicSites, site):
		return len(parts) <= 3 // a longer name is inside the maker's own network
	case slices.Contains(sureEndings, ending) || beforeHostName().MatchString(m.before):
		return false
	case slices.Contains(likelyEndings, ending):
		return len(parts) < 3 && !isOwn
	}
	return len(parts) < 3 || !isOwn
}
