package xclbin

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Kernel is a kernel with the arguments that a program sets.
type Kernel struct {
	Name      string     `json:"name" xml:"name,attr"`
	Arguments []Argument `json:"arguments" xml:"arg"`
}

// Argument is one argument. ID is its index for clSetKernelArg.
type Argument struct {
	ID    string `json:"id" xml:"id,attr"`
	Name  string `json:"name" xml:"name,attr"`
	Type  string `json:"type" xml:"type,attr"`
	Space string `json:"space" xml:"addressQualifier,attr"`
}

var spaces = map[string]string{"0": "scalar", "1": "global", "2": "constant", "3": "local", "4": "stream"}

func (r *reader) readMetadata() error {
	const largest = 16 << 20
	var core string
	for _, part := range []struct {
		kind string
		read func([]byte) error
	}{
		{"EMBEDDED_METADATA", func(data []byte) (err error) { core, err = r.readProject(data); return err }},
		{"BUILD_METADATA", r.readBuild},
		{"PARTITION_METADATA", r.readInterfaces},
		{"MEM_TOPOLOGY", checkTopology},
	} {
		i := slices.IndexFunc(r.Sections, func(s Section) bool { return s.Kind == part.kind })
		if i < 0 || r.Sections[i].Size == 0 {
			continue
		}
		if r.Sections[i].Size > largest {
			return fmt.Errorf("has a %s section above the limit of %d MiB", part.kind, largest>>20)
		}
		data, err := r.bytes(r.Sections[i].Offset, r.Sections[i].Size)
		if err != nil {
			return err
		}
		if err := part.read(data); err != nil {
			return fmt.Errorf("is damaged: its %s section cannot be read: %w", part.kind, err)
		}
	}

	// The mode misleads: NPU files for real hardware say hw_emu, and old emulation files say hardware.
	byMode := map[uint16]Target{4: HardwareEmulation, 5: SoftwareEmulation, 6: HardwareEmulation}
	byCore := map[string]Target{
		"bitstream": Hardware, "hw_em": HardwareEmulation, "cosim": HardwareEmulation, "csim": SoftwareEmulation,
	}
	r.Target = cmp.Or(byCore[core], byMode[r.mode], Hardware)
	if r.Has("AIE_PARTITION") {
		r.Target = Hardware
	}
	return nil
}

func (r *reader) readProject(data []byte) (coreTarget string, err error) {
	var project struct {
		Platform struct {
			Vendor  string `xml:"vendor,attr"`
			Board   string `xml:"boardid,attr"`
			Name    string `xml:"name,attr"`
			Version struct {
				Major string `xml:"major,attr"`
				Minor string `xml:"minor,attr"`
			} `xml:"version"`
			Core struct {
				Target  string   `xml:"target,attr"`
				Kernels []Kernel `xml:"kernel"`
			} `xml:"device>core"`
		} `xml:"platform"`
	}
	if err := xml.Unmarshal(bytes.TrimRight(data, "\x00"), &project); err != nil {
		return "", err
	}
	p := project.Platform
	if r.Shell == "" && p.Vendor != "" {
		parts := []string{p.Vendor, p.Board, p.Name, p.Version.Major, p.Version.Minor}
		r.Shell = strings.TrimRight(strings.Join(parts, "_"), "_")
	}
	for _, kernel := range p.Core.Kernels {
		visible := []Argument{}
		for _, arg := range kernel.Arguments {
			arg.Space = cmp.Or(spaces[arg.Space], arg.Space)
			if arg.ID != "" { // the runtime fills the others
				visible = append(visible, arg)
			}
		}
		r.Kernels = append(r.Kernels, Kernel{kernel.Name, visible})
	}
	return p.Core.Target, nil
}

// readBuild takes only the tool: the command line beside it holds private paths.
func (r *reader) readBuild(data []byte) error {
	var metadata struct {
		Build struct {
			Xclbin struct {
				By struct{ Name, Version string } `json:"generated_by"`
			}
		} `json:"build_metadata"`
	}
	err := json.Unmarshal(bytes.TrimRight(data, "\x00"), &metadata)
	if err == nil { // no driver reads it, so damage is harmless
		r.Tool = strings.TrimSpace(metadata.Build.Xclbin.By.Name + " " + metadata.Build.Xclbin.By.Version)
	}
	return nil
}

func checkTopology(data []byte) error {
	const header, entry = 8, 40
	if len(data) < 4 || uint64(u32(data))*entry+header > uint64(max(len(data), header)) {
		return errors.New("it counts more memory banks than it holds")
	}
	return nil
}

// readInterfaces walks a flattened device tree for /interfaces/*/interface_uuid.
func (r *reader) readInterfaces(tree []byte) error {
	const magic, tokensAt, namesAt = 0xd00dfeed, 8, 12               // its header
	const beginNode, endNode, property, nothing, end = 1, 2, 3, 4, 9 // its tokens
	if treeWord(tree, 0) != magic {
		return errors.New("it is no device tree")
	}
	rest, names := skip(tree, treeWord(tree, tokensAt)), skip(tree, treeWord(tree, namesAt))
	var path []string
	for {
		token := treeWord(rest, 0)
		rest = skip(rest, 4)
		switch {
		case token == beginNode:
			name, _, _ := bytes.Cut(rest, []byte{0})
			path = append(path, string(name))
			rest = skip(rest, wholeWords(uint64(len(name)+1)))
		case token == endNode && len(path) > 0:
			path = path[:len(path)-1]
		case token == property:
			size, name, value := treeWord(rest, 0), skip(names, treeWord(rest, 4)), skip(rest, 8)
			inInterface := len(path) == 3 && path[1] == "interfaces"
			if inInterface && bytes.HasPrefix(name, []byte("interface_uuid\x00")) {
				r.InterfaceUUIDs = append(r.InterfaceUUIDs, cString(value[:min(size, uint64(len(value)))]))
			}
			rest = skip(value, wholeWords(size))
		case token == end:
			return nil
		case token != nothing:
			return errors.New("its device tree is cut off")
		}
	}
}

// skip is what follows the first count bytes, which may be nothing.
func skip(data []byte, count uint64) []byte { return data[min(count, uint64(len(data))):] }

// treeWord is a device tree's 32-bit number at an offset, or 0 beyond the end.
func treeWord(data []byte, offset uint64) uint64 {
	data = skip(data, offset)
	if len(data) < 4 {
		return 0
	}
	return uint64(binary.BigEndian.Uint32(data))
}

// wholeWords rounds a size up to a multiple of 4.
func wholeWords(size uint64) uint64 { return (size + 3) &^ 3 }
