// Package icd works out which drivers an OpenCL loader will load, reading its
// variables and .icd files the way that loader does.
package icd

import (
	"bytes"
	"io"
	"strings"
	"unicode"

	"cldoctor/probe/host"
)

// Family is the kind of a libOpenCL.
type Family string

// The families.
const (
	OclICD  Family = "ocl-icd"
	Khronos Family = "khronos"
	// OldKhronos is Khronos code from before 2021, as CUDA and ROCm ship it.
	OldKhronos Family = "old-khronos"
	// Direct is a vendor's driver under the loader's name.
	Direct Family = "direct"
	// Stub is only for linking against.
	Stub Family = "stub"
)

// SystemFolder is where distributions register drivers.
const SystemFolder = "/etc/OpenCL/vendors"

// Loader is a libOpenCL file.
type Loader struct {
	Path   string `json:"path"`
	Real   string `json:"real"`
	Family Family `json:"family"`
	// Folder is the vendors folder built into it.
	Folder string `json:"folder,omitempty"`
	// OnPath means that programs can get it without being told where it is.
	OnPath bool `json:"on_search_path"`
	// ReadsFilenames means that it honours OCL_ICD_FILENAMES.
	ReadsFilenames bool `json:"reads_filenames,omitempty"`
	Registry
}

// Default stands in where no loader is installed.
func Default() Loader { return Loader{Family: OclICD, Folder: SystemFolder} }

// LoadsDrivers reports whether it is an ICD loader at all.
func (l Loader) LoadsDrivers() bool { return l.Family != Direct && l.Family != Stub }

// isConda reports whether it is conda-forge's build, which also reads subfolders.
func (l Loader) isConda(root host.Root) bool {
	return root.Stat(strings.TrimSuffix(l.Folder, SystemFolder) + "/conda-meta").Exists()
}

// Identify tells a libOpenCL's family from the strings inside it: file names and
// versions are the same in all of them.
func Identify(root host.Root, path string) Loader {
	const largestLoader = 4 << 20
	loader := Loader{Path: path, Real: root.Real(path), Family: Direct}
	file, err := root.Open(path)
	if err != nil {
		return loader
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > largestLoader {
		return loader
	}
	data, _ := io.ReadAll(file) // what cannot be read has no marks
	has := func(mark string) bool { return bytes.Contains(data, []byte(mark)) }
	folder := builtInFolder(data)
	loader.Folder = strings.TrimSuffix(folder, "/")
	switch {
	case has("stub libOpenCL") || strings.Contains(loader.Real, "/stubs/"):
		loader.Family = Stub
	case folder == "": // only loaders name one
	case has("OCL Icd free software") || has("OPENCL_VENDOR_PATH"):
		loader.Family = OclICD
	case has("KHR ICD trace") || has("OPENCL_LAYERS") || folder == loader.Folder:
		loader.Family = Khronos
	default:
		loader.Family = OldKhronos
	}
	loader.ReadsFilenames = loader.Family != OclICD && has("OCL_ICD_FILENAMES")
	return loader
}

// builtInFolder is the C string in a loader's file that ends like a vendors folder, or "".
func builtInFolder(data []byte) string {
	for _, ending := range []string{"/OpenCL/vendors", "/OpenCL/vendors/"} {
		if before, _, found := bytes.Cut(data, []byte(ending+"\x00")); found {
			text := string(before[bytes.LastIndexFunc(before, unicode.IsControl)+1:]) + ending
			return text[strings.IndexByte(text, '/'):]
		}
	}
	return ""
}

// Description says what a family is, for people.
func (f Family) Description() string {
	return map[Family]string{
		OclICD: "ocl-icd", Khronos: "the Khronos loader", OldKhronos: "an old Khronos loader, as CUDA and ROCm ship",
		Direct: "a vendor's own library, not a loader", Stub: "a stub for linking",
	}[f]
}
