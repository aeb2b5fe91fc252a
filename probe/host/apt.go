package host

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"
)

// Installation is what the machine's package index says of installing some packages.
// The zero value stands for a machine that has no index.
type Installation struct {
	// Offered means that they can be installed.
	Offered bool `json:"offered,omitempty"`
	// Missing are the packages that the index does not offer.
	Missing []string `json:"missing,omitempty"`
	// Removes are the installed packages that would have to go.
	Removes []string `json:"removes,omitempty"`
}

var (
	aptMissing = regexp.MustCompile(`(?m)^E: (?:Unable to locate package |Package ')([^'\s]+)`)
	aptRemoves = regexp.MustCompile(`(?m)^Remv (\S+)`)
)

// AskApt has apt pretend to install packages. That needs no root and no network.
func AskApt(ctx context.Context, packages []string) Installation {
	if len(Root("").Glob("/var/lib/apt/lists/*_Packages*")) == 0 {
		return Installation{}
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	options := []string{"--simulate", "-o", "Dir::Log::Planner="}
	if os.Geteuid() == 0 { // or it would write its caches
		options = append(options, "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=")
	}
	apt := exec.CommandContext(ctx, "/usr/bin/apt-get", slices.Concat(options, []string{"install"}, packages)...)
	apt.Env = []string{"LC_ALL=C", "PATH=/usr/bin:/bin"}
	output, err := apt.CombinedOutput()
	named := func(pattern *regexp.Regexp) (names []string) {
		for _, match := range pattern.FindAllSubmatch(output, -1) {
			names = append(names, string(match[1]))
		}
		return names
	}
	return Installation{Offered: err == nil, Missing: named(aptMissing), Removes: named(aptRemoves)}
}
