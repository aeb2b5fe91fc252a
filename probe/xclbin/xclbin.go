// Package xclbin reads the container that Xilinx FPGAs are programmed from. It
// reads only headers and metadata, so a file's size costs nothing.
package xclbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"cldoctor/probe/host"
)

// Target is what a file was built to run on.
type Target string

// The targets, as v++ and XCL_EMULATION_MODE name them.
const (
	Hardware          Target = "hw"
	HardwareEmulation Target = "hw_emu"
	SoftwareEmulation Target = "sw_emu"
)

// File is what an xclbin says of itself.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Format is xclbin0, xclbin1 or xclbin2.
	Format  string    `json:"format"`
	Created time.Time `json:"created,omitzero"`
	Signed  bool      `json:"signed,omitempty"`
	UUID    string    `json:"uuid,omitempty"`
	Target  Target    `json:"target"`
	// Version is that of the XRT that packed it, and Tool the compiler with its own.
	Version string `json:"version,omitempty"`
	Tool    string `json:"tool,omitempty"`

	// Shell is the platform's name. A driver matches by the two after it.
	Shell          string   `json:"shell,omitempty"`
	ShellTimestamp uint64   `json:"shell_timestamp,omitempty"`
	InterfaceUUIDs []string `json:"interface_uuids,omitempty"`

	Sections []Section `json:"sections"`
	Kernels  []Kernel  `json:"kernels"`
}

// Section is a part of the file.
type Section struct {
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Offset uint64 `json:"offset"`
	Size   uint64 `json:"size"`
}

var kinds = strings.Fields(`BITSTREAM CLEARING_BITSTREAM EMBEDDED_METADATA FIRMWARE DEBUG_DATA SCHED_FIRMWARE
	MEM_TOPOLOGY CONNECTIVITY IP_LAYOUT DEBUG_IP_LAYOUT DESIGN_CHECK_POINT CLOCK_FREQ_TOPOLOGY MCS BMC BUILD_METADATA
	KEYVALUE_METADATA USER_METADATA DNA_CERTIFICATE PDI BITSTREAM_PARTIAL_PDI PARTITION_METADATA EMULATION_DATA
	SYSTEM_METADATA SOFT_KERNEL ASK_FLASH AIE_METADATA ASK_GROUP_TOPOLOGY ASK_GROUP_CONNECTIVITY SMARTNIC AIE_RESOURCES
	OVERLAY VENDER_METADATA AIE_PARTITION IP_METADATA AIE_RESOURCES_BIN AIE_TRACE_METADATA DTBO`)

func kindName(kind uint32) string {
	if uint64(kind) < uint64(len(kinds)) {
		return kinds[kind]
	}
	return fmt.Sprint("UNKNOWN_", kind)
}

// Has reports whether the file has a section of this kind.
func (f *File) Has(kind string) bool {
	return slices.ContainsFunc(f.Sections, func(s Section) bool { return s.Kind == kind })
}

// Open reads the file at path.
func Open(path string) (*File, error) {
	if kind := host.Root("").Stat(path).Kind; kind != "" && kind != host.Regular {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	parsed, err := Read(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	parsed.Path = path
	return parsed, nil
}

type reader struct {
	*File
	source io.ReaderAt
	mode   uint16
}

// Read parses an xclbin. Its errors read as the rest of a sentence about the file.
func Read(source io.ReaderAt, size int64) (*File, error) {
	r := reader{File: &File{Size: size, Sections: []Section{}, Kernels: []Kernel{}}, source: source}
	header, err := r.bytes(0, uint64(min(size, 512)))
	if err != nil {
		return nil, err
	}
	r.Format = cString(header[:min(8, len(header))])
	// Two layouts call themselves xclbin1. The fixed one is known by the file's length after the name.
	sectioned := len(header) >= sectionedLegacy.headerSize && u64(header[fixedLegacy.lengthAt:]) != uint64(size)
	switch {
	case r.Format == "xclbin2":
		err = r.readHeader(header)
	case r.Format == "xclbin1" && sectioned:
		err = r.readSectionedLegacy(header)
	case r.Format == "xclbin0" || r.Format == "xclbin1":
		err = r.readFixedLegacy(header)
	default:
		err = whatItIs(header)
	}
	if err != nil {
		return nil, err
	}
	for _, section := range r.Sections {
		// The real size counts: some valid files of 2017 state a length that is 2 bytes short.
		if section.Offset > uint64(size) || section.Size > uint64(size)-section.Offset {
			return nil, fmt.Errorf("is damaged: its %s section lies beyond its end", section.Kind)
		}
	}
	return r.File, r.readMetadata()
}

func whatItIs(start []byte) error {
	for _, known := range []struct{ magic, verdict string }{
		{"version https://git-lfs", "is a Git LFS pointer, not the xclbin itself: run `git lfs pull`"},
		{"PK\x03\x04", "is a ZIP archive, as .xo kernel objects and .xsa platforms are: " +
			"link an .xo into an xclbin with `v++ --link`"},
		{"\x7fELF", "is a program or library, not an xclbin"},
		{"\x1f\x8b", "is compressed with gzip: unpack it first"},
		{"\x00\x09\x0f\xf0", "is a bare .bit bitstream, not an xclbin"},
		{"xclbin", "has a damaged header, or an xclbin format that cldoctor does not know"},
	} {
		if bytes.HasPrefix(start, []byte(known.magic)) {
			return errors.New(known.verdict)
		}
	}
	if len(start) == 0 {
		return errors.New("is empty: the build or the copy did not finish")
	}
	return fmt.Errorf("is not an xclbin: it starts with %q", start[:min(16, len(start))])
}

func (r *reader) bytes(offset, size uint64) ([]byte, error) {
	if offset > uint64(r.Size) || size > uint64(r.Size)-offset {
		return nil, r.cutOff(offset + size)
	}
	data := make([]byte, size)
	if n, err := r.source.ReadAt(data, int64(offset)); n < len(data) {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return data, nil
}

func (r *reader) cutOff(stated uint64) error {
	if stated <= uint64(r.Size) {
		return nil
	}
	return fmt.Errorf("is truncated: it has %d bytes and needs %d; copy it again", r.Size, stated)
}

var (
	u16 = binary.LittleEndian.Uint16
	u32 = binary.LittleEndian.Uint32
	u64 = binary.LittleEndian.Uint64
)

func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
