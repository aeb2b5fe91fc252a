package xclbin_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cldoctor/probe/xclbin"
	"cldoctor/probe/xclbin/xclbintest"
)

var design = xclbintest.Design{
	Shell: "xilinx_u250_gen3x16", Kernel: "vadd", Timestamp: 42, InterfaceUUID: "0123456789abcdef0123456789abcdef",
}

func read(data []byte) (*xclbin.File, error) {
	return xclbin.Read(bytes.NewReader(data), int64(len(data)))
}

func TestRead(t *testing.T) {
	got, err := read(design.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	want := &xclbin.File{
		Size: got.Size, Sections: got.Sections, Format: "xclbin2", UUID: xclbintest.UUID,
		Target: xclbin.Hardware, Version: "2.13.0", Tool: "v++ 2022.1",
		Shell: design.Shell, ShellTimestamp: 42, InterfaceUUIDs: []string{design.InterfaceUUID},
		Kernels: []xclbin.Kernel{
			{Name: "vadd", Arguments: []xclbin.Argument{{ID: "0", Name: "buf", Type: "int*", Space: "global"}}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLegacyFormatsNameTheirShellInTheXML(t *testing.T) {
	for _, format := range []string{"xclbin0", "xclbin1"} {
		got, err := read(xclbintest.Design{Format: format, Kernel: "k", Core: "csim"}.Bytes())
		if err != nil || got.Format != format || got.Shell != "xilinx_board_dma_5_1" ||
			got.Target != xclbin.SoftwareEmulation || got.Kernels[0].Name != "k" {
			t.Errorf("%s: %+v, %v", format, got, err)
		}
	}
}

func patched(offset int, value uint64) []byte {
	data := design.Bytes()
	binary.LittleEndian.PutUint64(data[offset:], value)
	return data
}

func TestWrongFilesSayWhatTheyAre(t *testing.T) {
	whole := design.Bytes()
	for want, data := range map[string][]byte{
		"is empty":          nil,
		"Git LFS":           []byte("version https://git-lfs.github.com/spec/v1\n"),
		".xo kernel":        []byte("PK\x03\x04"),
		"is not an xclbin":  []byte("hello"),
		"has 100 bytes":     whole[:100],
		"has 1000 bytes":    whole[:1000],
		"less than":         patched(304, 8),
		"claims 99999":      patched(448, 99999),
		"beyond its end":    patched(456+24, 1<<64-4),
		"EMBEDDED_METADATA": bytes.Replace(whole, []byte("</project>"), []byte("</prject >"), 1),
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if _, err := read(patched(304, uint64(len(whole)-2))); err != nil {
		t.Errorf("files of 2017 state a length that is 2 bytes short: %v", err)
	}
}

// withBitstream is the design with a bitstream of the given size at its end.
func withBitstream(size int64) ([]byte, int64) {
	data := design.Bytes()
	total := int64(len(data)) + size
	binary.LittleEndian.PutUint64(data[304:], uint64(total))
	binary.LittleEndian.PutUint64(data[456+40+24:], uint64(len(data)))
	binary.LittleEndian.PutUint64(data[456+40+32:], uint64(size))
	return data, total
}

func TestTheBitstreamIsNeverRead(t *testing.T) {
	data, size := withBitstream(1 << 30)
	got, err := xclbin.Read(io.NewSectionReader(bytes.NewReader(data), 0, size), size) // reading past data fails
	if err != nil || !slices.ContainsFunc(got.Sections, func(s xclbin.Section) bool { return s.Size == 1<<30 }) {
		t.Errorf("%+v, %v", got, err)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, size := range []int64{1 << 10, 1 << 30} {
		data, total := withBitstream(size)
		path := filepath.Join(b.TempDir(), "design.xclbin")
		if os.WriteFile(path, data, 0o600) != nil || os.Truncate(path, total) != nil {
			b.Fatal("cannot write the file")
		}
		b.Run(fmt.Sprint(size, "-bytes"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := xclbin.Open(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, format := range []string{"xclbin0", "xclbin1", "xclbin2"} {
		seed := design
		seed.Format = format
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := read(data)
		if err != nil {
			return
		}
		for _, section := range file.Sections {
			if section.Offset+section.Size > uint64(len(data)) {
				t.Errorf("a section outside the file was accepted: %+v", section)
			}
		}
	})
}
