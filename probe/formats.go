package probe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"

	"cldoctor/probe/facts"
)

const (
	giveSource = "give the OpenCL C source that it was made from"
	ownBinary  = ", which only the driver that it was made for loads: "
)

// otherFormats are files that get mistaken for a kernel's source, by how they start.
var otherFormats = []struct{ magic, verdict string }{
	{"BC\xc0\xde", "is LLVM bitcode: make SPIR-V of it with llvm-spirv, or " + giveSource},
	{"\xde\xc0\x17\x0b", "is LLVM bitcode: make SPIR-V of it with llvm-spirv, or " + giveSource},
	{"; ModuleID", "is LLVM IR: make SPIR-V of it with llvm-as and llvm-spirv, or " + giveSource},
	{"; SPIR-V", "is SPIR-V assembly: make a module of it with spirv-as"},
	{"xclbin", "is an xclbin, for a Xilinx FPGA: give it to `cldoctor xclbin`"},
	{"\x7fELF", "is an ELF file: a program, or a kernel that is compiled for one device. " +
		"Start a program with `cldoctor run`; for a kernel, " + giveSource},
	{"poclbin", "is a binary of PoCL" + ownBinary + giveSource},
	{"\x50\xed\x55\xba", "is a CUDA fat binary, which OpenCL does not load: " + giveSource},
	{"__CLANG_OFFLOAD_BUNDLE__", "is a clang offload bundle" + ownBinary + giveSource},
	{"\x1f\x8b", "is compressed with gzip: unpack it first"},
	{"PK\x03\x04", "is a ZIP archive: unpack it first"},
	{"version https://git-lfs", "is a Git LFS pointer, not the file itself: run `git lfs pull`"},
	{"\xff\xfe", "is UTF-16, which no OpenCL compiler reads: save it as UTF-8"},
	{"\xfe\xff", "is UTF-16, which no OpenCL compiler reads: save it as UTF-8"},
}

var (
	ptx = regexp.MustCompile(`^(?:\s|//.*\n)*\.version \d+\.\d+\s+\.target `)
	// wideText is UTF-16 without its mark.
	wideText = regexp.MustCompile(`^\x00?(?:[\t-~]\x00){8}`)
)

// notSource says what a file is, if it is not OpenCL C.
func notSource(data []byte) error {
	for _, format := range otherFormats {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return errors.New(format.verdict)
		}
	}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("is empty")
	case ptx.Match(data):
		return errors.New("is PTX, NVIDIA's assembly language: " + giveSource)
	case wideText.Match(data):
		return errors.New("is UTF-16, which no OpenCL compiler reads: save it as UTF-8")
	case bytes.IndexByte(data, 0) >= 0:
		return fmt.Errorf("is a binary file that starts with %q: give OpenCL C source or SPIR-V", data[:min(8, len(data))])
	}
	return nil
}

// spirvOrder is the byte order of a SPIR-V module, or nil for any other file.
func spirvOrder(data []byte) binary.ByteOrder {
	const magic = 0x07230203
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 4 && order.Uint32(data) == magic {
			return order
		}
	}
	return nil
}

// readSPIRV reads what a module demands of a device. Drivers crash on one that is cut short.
func readSPIRV(data []byte, order binary.ByteOrder) (*facts.SPIRV, error) {
	const (
		headerWords                              = 5
		opMemoryModel, opFunction, opFunctionEnd = 14, 54, 56
		physical32, physical64                   = 1, 2
	)
	damaged := errors.New("is SPIR-V that is cut short or damaged: make it again")
	words := make([]uint32, len(data)/4)
	if _, err := binary.Decode(data, order, words); err != nil || len(data)%4 != 0 || len(words) <= headerWords {
		return nil, damaged
	}
	module := &facts.SPIRV{Version: fmt.Sprintf("%d.%d", words[1]>>16&0xff, words[1]>>8&0xff)}
	inFunction := false
	for rest := words[headerWords:]; len(rest) > 0; {
		length, opcode := int(rest[0]>>16), rest[0]&0xffff
		switch {
		case length == 0 || length > len(rest):
			return nil, damaged
		case opcode == opFunction || opcode == opFunctionEnd:
			inFunction = opcode == opFunction
		case opcode == opMemoryModel && length > 1:
			module.AddressBits = map[uint32]uint64{physical32: 32, physical64: 64}[rest[1]]
			if module.AddressBits == 0 {
				return nil, errors.New("is SPIR-V for Vulkan or OpenGL, which OpenCL does not take: " +
					"compile the kernel with `clang --target=spirv64`")
			}
		}
		rest = rest[length:]
	}
	if inFunction || module.AddressBits == 0 {
		return nil, damaged
	}
	return module, nil
}
