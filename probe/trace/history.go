package trace

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cldoctor/probe/facts"
)

// These follow enum mistake and enum kind in shim/history.h.
var (
	mistakes = []facts.MistakeKind{
		facts.Released, facts.ReleasedArgument, facts.HandleAsAddress, facts.NumberAsAddress, facts.TooMuchLocalMemory,
	}
	objects = []string{"", "context", "queue", "buffer", "sampler", "program", "kernel", "event"}
)

// at is the element with that index, or else the zero value.
func at[T any](list []T, index uint64) (element T) {
	if index < uint64(len(list)) {
		return list[index]
	}
	return element
}

// ownRecords reads those that the process of path wrote with a suffix, the latest first.
func ownRecords(path, suffix string) (all []fields) {
	stem := strings.TrimSuffix(sibling(path, ""), "0.")
	for _, file := range record(filepath.Dir(path)).files(suffix) {
		if strings.HasPrefix(file, stem) {
			all = append(all, readFields(file))
		}
	}
	slices.SortFunc(all, func(a, b fields) int { return cmp.Compare(b.number("time"), a.number("time")) })
	return all
}

// mistakesBefore lists those that the process of path had made by a time, the latest first.
func mistakesBefore(path string, time uint64) (all []facts.Mistake) {
	for _, f := range ownRecords(path, ".mistake") {
		if f.number("time") > time || f["mistake"] == nil {
			continue
		}
		mistake := facts.Mistake{
			Kind: at(mistakes, f.number("mistake")), Function: f.text("function"),
			Object: at(objects, f.number("object")), Size: f.number("bytes"), Kernel: f.text("kernel"),
		}
		switch {
		case f["index"] != nil:
			mistake.Argument = f.argument()
		case f["dimensions"] != nil:
			mistake.Launch = f.launch()
		}
		all = append(all, mistake)
	}
	return all
}

// history reads what a failure's own record has of it. path is any file of the process.
func (f fields) history(path string) *facts.History {
	h := &facts.History{
		Mistakes: mistakesBefore(path, f.number("time")),
		Binary:   loadedBinary(path, f.number("load")),
		Loaded:   f.number("loaded"),
		Untimed:  facts.Untimed(f.text("untimed")),
	}
	if f["held_bytes"] != nil {
		h.Held = &facts.Holdings{
			Buffers: f.number("held_buffers"), Bytes: f.number("held_bytes"), Largest: f.number("held_largest"),
			Programs: f.number("held_programs"), Kernels: f.number("held_kernels"),
		}
	}
	if names := f.text("kernel_names"); names != "" {
		h.Kernels = strings.FieldsFunc(names, func(r rune) bool { return r == ';' || r == ' ' })
	} else if f.text("function") == "clCreateKernel" && f["kernel_names"] == nil {
		h.Kernels = kernelNames(f.text("source"))
	}
	if format := imageFormats(f.numbers("format")); format != nil {
		h.Image = &facts.RefusedImage{
			Format: format[0], Extent: f.numbers("extent"), Formats: imageFormats(f.numbers("formats")),
		}
	}
	if version := f.number("spirv"); version != 0 {
		h.SPIRV = fmt.Sprintf("%d.%d", version>>16&0xFF, version>>8&0xFF)
	}
	return h
}

// imageFormats names pairs of a channel order and a channel type.
func imageFormats(codes []uint64) (formats []facts.ImageFormat) {
	const (
		firstOrder, firstType = 0x10B0, 0x10D0

		orders = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR"
		types  = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 " +
			"SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT " +
			"UNORM_INT24 UNORM_INT_101010_2"
	)
	name := func(names string, first, code uint64) string {
		if name := at(strings.Fields(names), code-first); name != "" {
			return "CL_" + name
		}
		return fmt.Sprintf("%#x", code)
	}
	for ; len(codes) >= 2; codes = codes[2:] {
		formats = append(formats, facts.ImageFormat{
			Order: name(orders, firstOrder, codes[0]), Type: name(types, firstType, codes[1]),
		})
	}
	return formats
}

// loadedBinary is the binary with that number in the process of path, or nil.
func loadedBinary(path string, number uint64) *facts.LoadedBinary {
	const loads = 256 // as in shim/binaries.c
	if number == 0 {
		return nil
	}
	f := readFields(fmt.Sprintf("%s%d.load", strings.TrimSuffix(sibling(path, ""), "0."), number%loads))
	if f.number("load") != number {
		return nil
	}
	return &facts.LoadedBinary{Size: f.number("size"), File: origin(f)}
}

// origin finds the file that a binary was read from: one that is the binary, or else one that has it inside.
func origin(load fields) string {
	const largestRead = 256 << 20
	size := int64(min(load.number("size"), largestRead+1))
	head, _ := hex.DecodeString(load.text("head"))
	tail, _ := hex.DecodeString(load.text("tail"))
	container := ""
	for i, path := range load["file"] {
		if !filepath.IsAbs(path) {
			path = filepath.Join(load.text("folder"), path)
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() < size || info.Size() > largestRead {
			continue
		}
		if size == 0 { // every file holds nothing, and those of /proc claim to
			if i == 0 && info.Size() == 0 && !strings.HasPrefix(path, "/proc/") {
				return path
			}
			continue
		}
		target, _ := filepath.EvalSymlinks(path)
		switch {
		case !holds(read(target), head, tail, int(size)):
		case info.Size() == size:
			return path
		default:
			container = cmp.Or(container, path)
		}
	}
	return container
}

// holds reports whether data has a stretch of that size with those two ends.
func holds(data, head, tail []byte, size int) bool {
	for len(head) > 0 {
		start := bytes.Index(data, head)
		if start < 0 || len(data)-start < size {
			break
		}
		if bytes.HasSuffix(data[start:start+size], tail) {
			return true
		}
		data = data[start+1:]
	}
	return false
}

// aocxBoard is the board that a file for an Intel FPGA was built for, or "" for any other file.
func aocxBoard(path string) string {
	const longest = 256
	binary, err := open(path)
	if err != nil {
		return ""
	}
	defer binary.Close()
	file, err := elf.NewFile(binary)
	if err != nil {
		return ""
	}
	section := file.Section(".acl.board")
	if section == nil {
		return ""
	}
	name, _ := io.ReadAll(io.LimitReader(section.Open(), longest))
	return strings.TrimSpace(text(name))
}
