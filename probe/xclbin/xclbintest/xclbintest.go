// Package xclbintest builds xclbin files for tests.
package xclbintest

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// Design is what goes into a file.
type Design struct {
	// Format is xclbin0, xclbin1 (in its form with sections) or, by default, xclbin2.
	Format        string
	Shell, Kernel string
	// Core is the target as the XML names it, bitstream by default.
	Core          string
	Timestamp     uint64
	InterfaceUUID string
}

// UUID is that of every xclbin2 file built here.
const UUID = "01020304-0506-0708-090a-0b0c0d0e0f10"

type section struct {
	kind uint32
	data []byte
}

var le = binary.LittleEndian

func (d Design) sections() []section {
	if d.Core == "" {
		d.Core = "bitstream"
	}
	project := fmt.Sprintf(`<project name="test">
<platform vendor="xilinx" boardid="board" name="dma"><version major="5" minor="1"/>
<device name="fpga0"><core name="OCL_REGION_0" target=%q type="clc_region">
<kernel name=%q language="c" workGroupSize="1">
<port name="M_AXI_GMEM" mode="master" range="0xFFFFFFFF" dataWidth="32" portType="addressable" base="0x0"/>
<arg name="buf" addressQualifier="1" id="0" port="M_AXI_GMEM" size="0x8" offset="0x10"
  hostOffset="0x0" hostSize="0x8" type="int*"/>
<arg name="printf_buffer" addressQualifier="0" id="" port="M_AXI_GMEM" size="0x8" offset="0x1C"
  hostOffset="0x0" hostSize="0x8" type="uint"/>
<instance name="%[2]s_1"><addrRemap base="0x0" port="S_AXI_CONTROL"/></instance>
</kernel></core></device></platform></project>`, d.Core, d.Kernel)

	layout, memory := make([]byte, 88), make([]byte, 48)
	layout[0], layout[8], memory[0], memory[8], memory[9], memory[18] = 1, 1, 1, 1, 1, 1
	copy(layout[24:], d.Kernel+":"+d.Kernel+"_1")
	copy(memory[32:], "bank0")
	all := []section{
		{2, []byte(project)}, {0, []byte("bits")}, {8, layout}, {6, memory},
		{7, append([]byte{1}, make([]byte, 15)...)},
		{14, []byte(`{"build_metadata":{"xclbin":{"generated_by":` +
			`{"name":"v++","version":"2022.1","options":"/home/someone"}}}}`)},
	}
	if d.InterfaceUUID != "" {
		all = append(all, section{20, deviceTree(d.InterfaceUUID)})
	}
	return all
}

func deviceTree(uuid string) []byte {
	words := func(values ...uint32) (data []byte) {
		for _, value := range values {
			data = binary.BigEndian.AppendUint32(data, value)
		}
		return data
	}
	padded := func(text string) []byte { return append([]byte(text), make([]byte, 4-len(text)%4)...) }
	structure := slices.Concat(words(1), padded(""), words(1), padded("interfaces"), words(1), padded("@0"),
		words(3, uint32(len(uuid)+1), 0), padded(uuid), words(2, 2, 2, 9))
	return slices.Concat(words(0xd00dfeed, 0, 16, uint32(16+len(structure))), structure, padded("interface_uuid"))
}

// Bytes is the file.
func (d Design) Bytes() []byte {
	sections := d.sections()
	if d.Format == "xclbin0" {
		data := append(append([]byte("xclbin0\x00"), make([]byte, 152)...), sections[0].data...)
		le.PutUint64(data[8:], uint64(len(data)))
		le.PutUint64(data[64:], 160)
		le.PutUint64(data[72:], uint64(len(sections[0].data)))
		return data
	}
	magic, table, entrySize, lengthAt := "xclbin2", 456, 40, 304
	if d.Format == "xclbin1" {
		magic, table, entrySize, lengthAt = "xclbin1", 120, 56, 40
	}
	data := make([]byte, table+entrySize*len(sections))
	copy(data, magic)
	if magic == "xclbin2" {
		le.PutUint32(data[8:], 0xFFFFFFFF)
		le.PutUint64(data[320:], d.Timestamp)
		copy(data[328:], []byte{0, 0, 2, 13})
		copy(data[352:415], d.Shell)
		copy(data[416:], "\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10")
	}
	le.PutUint32(data[table-8:], uint32(len(sections)))
	for i, s := range sections {
		data = append(data, make([]byte, -len(data)&7)...)
		entry := data[table+entrySize*i:]
		le.PutUint32(entry, s.kind)
		le.PutUint64(entry[entrySize-16:], uint64(len(data)))
		le.PutUint64(entry[entrySize-8:], uint64(len(s.data)))
		data = append(data, s.data...)
	}
	le.PutUint64(data[lengthAt:], uint64(len(data)))
	return data
}
