package vc4

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/host"
)

// setting is a line of config.txt that applies, or may apply, to this board.
type setting struct {
	file       string
	line       int
	key, value string
	// unsure means that it stands under a filter that only the firmware can decide.
	unsure bool
}

func (s setting) String() string {
	text := fmt.Sprintf("%s:%d  %s=%s", s.file, s.line, s.key, s.value)
	if s.unsure {
		return text + " (under a filter that may not apply)"
	}
	return text
}

func (s setting) sure() bool { return !s.unsure }

// overlay is the name in a dtoverlay line, without its parameters.
func (s setting) overlay() string {
	name, _, _ := strings.Cut(strings.ReplaceAll(s.value, ":", ","), ",")
	return strings.TrimSuffix(strings.TrimSpace(name), "-overlay")
}

// readConfig finds config.txt, and reads it with the files that it includes. path is "" if there is none.
func readConfig(m *checks.Machine) (path string, settings []setting) {
	places := []string{"/boot/firmware/config.txt", "/boot/config.txt", "/boot/efi/config.txt", "/flash/config.txt"}
	path, found := checks.First(places, func(path string) bool {
		file := m.Read(path)
		return file.Kind == host.Regular && file.Error == ""
	})
	if !found {
		return "", nil
	}
	return path, parseConfig(path, m.Host.Board, func(path string) string { return m.Read(path).Text })
}

// match is whether a filter holds.
type match int

const (
	no match = iota
	maybe
	yes
)

type configParser struct {
	folder string
	// models are the model filters that this board matches, or nil if the board is not known.
	models []string
	read   func(path string) string

	filters  map[string]match
	included []string
	settings []setting
}

// parseConfig reads config.txt as the firmware of a board does.
func parseConfig(path, board string, read func(path string) string) []setting {
	p := configParser{folder: filepath.Dir(path), models: modelFilters(board), read: read, filters: map[string]match{}}
	p.parse(path)
	return p.settings
}

func (p *configParser) parse(path string) {
	const (
		lineLimit = 98 // the firmware drops the rest of a line
		mostFiles = 32
	)
	if slices.Contains(p.included, path) || len(p.included) == mostFiles {
		return
	}
	p.included = append(p.included, path)
	for i, line := range strings.Split(strings.TrimPrefix(p.read(path), "\uFEFF"), "\n") {
		line, _, _ = strings.Cut(line[:min(len(line), lineLimit)], "#")
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		words := strings.Fields(line)
		switch {
		case strings.HasPrefix(line, "["):
			filter, _, _ := strings.Cut(strings.ToLower(line[1:]), "]")
			p.filter(filter)
		case p.applies() == no:
		case len(words) == 2 && strings.EqualFold(words[0], "include"):
			p.parse(filepath.Join(p.folder, filepath.Join("/", words[1])))
		case assigns:
			p.settings = append(p.settings, setting{
				file:   path,
				line:   i + 1,
				key:    strings.ToLower(strings.TrimSpace(key)),
				value:  strings.TrimSpace(value),
				unsure: p.applies() == maybe,
			})
		}
	}
}

// filter replaces the filter of its own kind; those of different kinds must all hold.
func (p *configParser) filter(name string) {
	isModel := strings.HasPrefix(name, "pi") || strings.HasPrefix(name, "cm")
	switch {
	case name == "all":
		clear(p.filters)
	case name == "none":
		p.filters["none"] = no
	case !isModel:
		p.filters["boot-time"] = maybe // a serial number, a monitor, a pin: all stay undecided until [all]
	case slices.Contains(p.models, name):
		p.filters["model"] = yes
	case p.models == nil && !host.Matches(name, "pi[45]*", "cm[45]*"): // VC4CL is not for those
		p.filters["model"] = maybe
	default:
		p.filters["model"] = no
	}
}

func (p *configParser) applies() match {
	all := yes
	for _, filter := range p.filters {
		all = min(all, filter)
	}
	return all
}

// models gives the filters that hold on the boards with a text in their name. The first that fits counts.
var models = []struct{ name, filters string }{
	{"Zero 2", "pi0 pi0w pi02"},
	{"Zero W", "pi0 pi0w"},
	{"Zero", "pi0"},
	{"Module 3 Plus", "pi3 pi3+ cm3+"},
	{"Module 3", "pi3 cm3"},
	{"Compute Module", "pi1 cm1"},
	{"3 Model B Plus", "pi3 pi3+"},
	{"3 Model A Plus", "pi3 pi3+"},
	{"3 Model B+", "pi3 pi3+"},
	{"3 Model A+", "pi3 pi3+"},
	{"Pi 3", "pi3"},
	{"Pi 2", "pi2"},
	{"Pi Model", "pi1"},
}

func modelFilters(board string) []string {
	for _, model := range models {
		if strings.Contains(board, model.name) {
			return strings.Fields(model.filters)
		}
	}
	return nil
}
