package probe

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// module is SPIR-V with nothing but an addressing model.
func module(order binary.ByteOrder, addressing uint32) string {
	data, _ := binary.Append(nil, order, []uint32{0x07230203, 0x00010200, 0, 1, 0, 3<<16 | 14, addressing, 2})
	return string(data)
}

func TestReadSourceNamesWhatAFileIs(t *testing.T) {
	for content, want := range map[string]string{
		"__kernel void k(void) {}":       "",
		"// .version 7.0 .target sm_80":  "",
		module(binary.LittleEndian, 2):   "",
		module(binary.BigEndian, 1):      "",
		module(binary.LittleEndian, 0):   "Vulkan",
		module(binary.BigEndian, 2)[:28]: "cut short",
		" \n":                            "empty",
		"BC\xc0\xde\x35\x14\x00":         "LLVM bitcode",
		"\x7fELF\x02\x00":                "ELF",
		"xclbin2\x00":                    "cldoctor xclbin",
		"\xff\xfek\x00":                  "UTF-16",
		"\x01\x02\x00":                   "a binary file",

		"//\n// Generated\n\n.version 8.0\n.target sm_90\n": "PTX",
	} {
		path := filepath.Join(t.TempDir(), "k")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ReadSource(path, "")
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
