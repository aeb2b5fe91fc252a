package probe

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"cldoctor/probe/facts"
)

// maxSource is above the largest generated kernels.
const maxSource = 16 << 20

// ReadSource reads a SPIR-V module, or a kernel file whose includes are found beside it.
func ReadSource(path, options string) (*facts.Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSource+1))
	if err != nil {
		return nil, err
	}
	source := &facts.Source{Path: path, Options: options, Program: facts.Program{Options: options}}
	order := spirvOrder(text)
	if err := notSource(text); err != nil && order == nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if len(text) > maxSource {
		return nil, fmt.Errorf("%s is above the limit of %d MiB for a kernel's source", path, maxSource>>20)
	}
	if order != nil {
		source.Program.IL = text
		if source.SPIRV, err = readSPIRV(text, order); err != nil {
			return nil, fmt.Errorf("%s %w", path, err)
		}
		return source, nil
	}

	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	const byteOrderMark = "\uFEFF"
	source.Program.Source, source.Program.Beside = strings.TrimPrefix(string(text), byteOrderMark), folder
	if strings.ContainsAny(folder, " \t\n\"'\\") { // no way of quoting suits every compiler
		source.Program.Folder = folder
	}
	return source, nil
}
