package library

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"

	"cldoctor/probe/host"
)

// CutShort reports whether a file's own structure shows that its end is missing.
// It knows the forms in which drivers keep code: ELF, LLVM bitcode and SPIR-V.
func CutShort(root host.Root, path string) bool {
	file, err := root.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	whole := io.NewSectionReader(file, 0, info.Size())
	magic := make([]byte, 4)
	_, _ = whole.ReadAt(magic, 0) // a shorter file matches nothing
	switch string(magic) {
	case elf.ELFMAG:
		return withELF(root, path, func(*elf.File) {}) == Truncated
	case "BC\xC0\xDE":
		return bitcodeIsCut(whole)
	case "\x03\x02\x23\x07":
		return spirvIsCut(whole)
	}
	return false
}

// bitcodeIsCut walks the outer blocks. Each starts with two words, of which the second counts the rest.
func bitcodeIsCut(file *io.SectionReader) bool {
	const kindMask, enterBlock = 3, 1
	header := make([]byte, 8)
	at := int64(4)
	for {
		if _, err := file.ReadAt(header, at); err != nil || header[0]&kindMask != enterBlock {
			return at > file.Size()
		}
		at += int64(len(header)) + 4*int64(binary.LittleEndian.Uint32(header[4:]))
	}
}

// spirvIsCut looks at the last word. A module with code ends in an OpFunctionEnd.
func spirvIsCut(file *io.SectionReader) bool {
	functionEnd, last := []byte{56, 0, 1, 0}, make([]byte, 4)
	_, err := file.ReadAt(last, file.Size()-4)
	return err == nil && !bytes.Equal(last, functionEnd)
}
