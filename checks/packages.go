package checks

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// Distro is a family of distributions that share package names.
type Distro string

// The families.
const (
	Debian Distro = "debian"
	Ubuntu Distro = "ubuntu"
	Fedora Distro = "fedora"
	RHEL   Distro = "rhel"
	Arch   Distro = "arch"
	SUSE   Distro = "suse"
	Alpine Distro = "alpine"
	NixOS  Distro = "nixos"
	Conda  Distro = "conda"
	Termux Distro = "termux"
)

// The releases of Debian and Ubuntu whose packages differ from their family's.
const (
	Debian11 Distro = "bullseye"
	Debian12 Distro = "bookworm"
	Debian13 Distro = "trixie"
	Ubuntu20 Distro = "focal"
	Ubuntu22 Distro = "jammy"
	Ubuntu24 Distro = "noble"
)

// Packages names, for each family or release, the packages that provide something.
// Ubuntu falls back on Debian's, and RHEL on Fedora's. For apt, "a|b" is the first
// that the machine's index offers, if possible without removing anything. With no
// index to ask it is the last, which should be one that the distribution has.
type Packages map[Distro]string

var (
	aliases = map[string]Distro{
		"raspbian": Debian, "centos": RHEL, "rocky": RHEL, "almalinux": RHEL, "amzn": RHEL,
		"archarm": Arch, "manjaro": Arch, "opensuse": SUSE, "sles": SUSE, "postmarketos": Alpine,
	}
	parents = map[Distro]Distro{Ubuntu: Debian, RHEL: Fedora}
)

// Distro is the machine's family, or "" if cldoctor does not know it.
func (m *Machine) Distro() Distro {
	for _, id := range m.Host.OSLike {
		id, _, _ = strings.Cut(id, "-") // opensuse-tumbleweed
		if distro := cmp.Or(aliases[id], Distro(id)); installers[distro] != "" || distro == NixOS {
			return distro
		}
	}
	inTermux := false // it has no os-release
	if len(m.Host.OSLike) == 0 && m.Known(func() { inTermux = m.Getenv("TERMUX_VERSION") != "" }) && inTermux {
		return Termux
	}
	return ""
}

// BaseRelease is the Debian or Ubuntu release that the machine's is built on, or "".
// A derivative's own version number, such as Mint's, says nothing about it.
func (m *Machine) BaseRelease() Distro {
	if m.Host.OSCodename != "" || len(m.Host.OSLike) == 0 {
		return Distro(m.Host.OSCodename)
	}
	return map[string]Distro{
		"debian 11": Debian11, "debian 12": Debian12, "debian 13": Debian13, "ubuntu 20.04": Ubuntu20, "ubuntu 22.04": Ubuntu22,
		"ubuntu 24.04": Ubuntu24,
	}[m.Host.OSLike[0]+" "+m.Host.OSVersion]
}

// InConda reports whether a path lies in the active conda environment.
func (m *Machine) InConda(path string) bool {
	prefix := m.Getenv("CONDA_PREFIX")
	return prefix != "" && strings.HasPrefix(path, prefix+"/")
}

// Fallback is the packages of a driver that works on any processor.
func (m *Machine) Fallback() Packages {
	kind, _ := First(m.Kinds, func(k *DriverKind) bool { return k.Fallback != nil })
	if kind == nil {
		return nil
	}
	return kind.Fallback
}

// OfferFallback completes the advice to use a driver that runs on the processor.
func (m *Machine) OfferFallback(f Finding) Finding {
	for _, d := range m.Drivers {
		onProcessor := func(device facts.Device) bool { return device.Properties.Type() == cl.CPU }
		kind := m.KindOf(d)
		if slices.ContainsFunc(m.DevicesOf(d), onProcessor) || (kind != nil && kind.Fallback != nil && d.Path != "") {
			return f.FixBy().Advise(m.Label(d) + " is one, and is installed already.")
		}
	}
	return f.FixBy(Install{m.Fallback()})
}
