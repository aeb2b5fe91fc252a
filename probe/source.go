package probe

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"cldoctor/probe/facts"
)

// maxSource is above the largest generated kernels.
const maxSource = 16 << 20

// ReadSource reads a kernel file, whose includes are found beside it.
func ReadSource(path, options string) (*facts.Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSource+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxSource:
		return nil, fmt.Errorf("%s is above the limit of %d MiB for a kernel's source", path, maxSource>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s is UTF-16 or binary, which no OpenCL compiler reads: save it as UTF-8", path)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	const byteOrderMark = "\uFEFF"
	program := facts.Program{Source: strings.TrimPrefix(string(text), byteOrderMark), Options: options + " -I " + folder}
	if strings.ContainsAny(folder, " \t\n\"'\\") { // no way of quoting suits every compiler
		program.Options, program.Folder = options+" -I .", folder
	}
	return &facts.Source{Path: path, Options: options, Program: program}, nil
}
