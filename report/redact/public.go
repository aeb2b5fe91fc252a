package redact

import (
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/report"
)

// public is text that tells nothing about a person, although it can look as if it did. It is in lower case.
type public struct {
	// vocabulary is all that the rules say, and topics are the first words of their IDs.
	vocabulary string
	topics     []string
	// products are the names of the report's devices, board and system.
	products string
	// versions is its text in which four numbers with dots are a version and no address.
	versions string
	// designs has the UUIDs of FPGA designs and shells.
	designs string
}

func publicIn(r *report.Report, rules []*checks.Rule) *public {
	var vocabulary, products, versions, designs, topics []string
	for _, rule := range rules {
		topic, _, _ := strings.Cut(rule.ID, ".")
		topics = append(topics, topic)
		vocabulary = append(vocabulary, rule.ID, rule.Summary, rule.Why, rule.Advice)
		for _, message := range rule.Messages {
			vocabulary = append(vocabulary, message.Text)
		}
	}
	visit(r.Facts, func(f field, text string) {
		switch {
		case f.isProduct():
			products = append(products, text)
		case f.key == "uuid" || f.key == "interface_uuids" || filepath.Base(f.entry) == "xclbinuuid":
			designs = append(designs, text)
		case f.isVersion() || f.content() == path:
			versions = append(versions, text)
		}
	})
	join := func(texts []string) string { return lower(strings.Join(texts, "\n")) }
	return &public{join(vocabulary), topics, join(products), join(versions), join(designs)}
}

var productKeys = []string{"board", "os", "os_like", "os_codename", "compatible", "kernel_driver", "shell"}

func (f field) isProduct() bool {
	if f.key == "properties" {
		return strings.Contains(f.entry, "_NAME") || strings.HasSuffix(f.entry, "_VENDOR")
	}
	return slices.Contains(productKeys, f.key)
}

func (f field) isVersion() bool {
	return strings.Contains(f.key, "version") || strings.Contains(lower(filepath.Base(f.entry)), "version")
}

// rarity is how surely a word that is spelled like a name is that name.
type rarity int

const (
	// generic is a default account, a maker or a system's folder, such as pi, mali or lib. It tells of nobody.
	generic rarity = iota
	// product is also a word in the name of some hardware, such as ada or h100.
	product
	// ordinary is also an English word or an abbreviation, such as mark or li.
	ordinary
	// distinctive is any other name.
	distinctive
)

var genericNames = strings.Fields(`
	root user admin guest test pi localhost host home docker
	linux ubuntu debian fedora centos arch alpine nixos armbian petalinux buildroot linaro
	raspberry raspberrypi orangepi nanopi odroid firefly radxa rock rockchip khadas jetson tegra qualcomm broadcom
	opencl ocl cl icd gpu cpu fpga cuda rocm amdgpu oneapi neo xrt vc llvm llvmpipe pthread python conda
	bin boot dev etc lib lib64 local mnt opt proc run share src sys tmp usr var www so conf cache include
	bus class config devices dri drm firmware module pci render soc vendor vendors video gnu x86 arm
	api app data git int log main none out rom source true false unknown`)

// ordinaryNames are English words that people and hosts are called, and that the rules may happen to lack.
var ordinaryNames = strings.Fields(`
	will mark grant bill page lane long chip drew
	build compute desktop laptop login master server worker workstation`)

// chipName matches the usual names of hardware, which a log can hold where no device is listed.
var chipName = lazy(`^(?:(?:rk|imx|bcm|sun|zcu|zynq|gfx|rtx|gtx|mi)\d{2,4}[a-z]*|g?[abhlpv](?:40|100|200)|` +
	`tesla|quadro|titan|geforce|kepler|maxwell|pascal|volta|turing|ampere|hopper|blackwell|orin|xavier|nano|` +
	`radeon|instinct|vega|navi|polaris|ryzen|epyc|xeon|iris|skylake|alveo|versal|zynq|kria)$`)

func (p *public) rarityOf(name string) rarity {
	const longestAbbreviation = 3
	switch name = lower(name); {
	case len(name) == 1 || slices.Contains(genericNames, name) || slices.Contains(p.topics, name):
		return generic
	case p.namesProduct(name) || chipName().MatchString(name):
		return product
	case len(name) <= longestAbbreviation || slices.Contains(ordinaryNames, name) || hasWord(p.vocabulary, name):
		return ordinary
	}
	return distinctive
}

var (
	beforeOwner = lazy(`(?:\b(?:of|at|on|by|for) |@)$`)
	afterOwner  = lazy(`^(?:'s|@)`)
)

// namesProduct tells the ada of "RTX 6000 Ada" from that of "GPU of ada".
func (p *public) namesProduct(name string) bool {
	for i := range occurrences(p.products, name) {
		end := i + len(name)
		if !isWordAt(p.products, i, end) {
			continue
		}
		if !beforeOwner().MatchString(before(p.products, i)) && !afterOwner().MatchString(p.products[end:]) {
			return true
		}
	}
	return false
}
