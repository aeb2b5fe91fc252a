package cl

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

static const char *path_of(void *library) {
	struct link_map *map;
	return dlinfo(library, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}
*/
import "C"

import (
	"errors"
	"unsafe"
)

// Role is how a library is spoken to.
type Role string

const (
	// ICD is a driver, reached through its dispatch table as a loader reaches it.
	ICD Role = "icd"
	// API is a loader or a vendor's own libOpenCL, reached through its exports.
	API Role = "api"
)

// Library is an open OpenCL library.
type Library struct {
	handle   unsafe.Pointer
	role     Role
	announce func(Call)
}

// Open loads a library; announce hears of every call before it is made.
// The calling goroutine must be locked to its thread, as dlerror is per thread.
func Open(name string, role Role, lazy bool, announce func(Call)) (*Library, error) {
	flags := C.int(C.RTLD_NOW)
	if lazy {
		flags = C.RTLD_LAZY
	}
	if role == API {
		flags |= C.RTLD_GLOBAL // as in a program that links it
	}
	announce(Call{Function: "dlopen"})
	handle := C.dlopen((*C.char)(unsafe.Pointer(cString(name))), flags)
	if handle == nil {
		return nil, errors.New(C.GoString(C.dlerror()))
	}
	return &Library{handle, role, announce}, nil
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

// Path is the file that the dynamic linker chose.
func (l *Library) Path() string { return C.GoString(C.path_of(l.handle)) }

func (l *Library) symbol(name string) uintptr {
	return uintptr(C.dlsym(l.handle, (*C.char)(unsafe.Pointer(cString(name)))))
}

func (l *Library) extension(name string) uintptr {
	const lookup = "clGetExtensionFunctionAddress"
	function := l.symbol(lookup)
	if function == 0 {
		return 0
	}
	l.announce(Call{lookup, name})
	return invoke(function, 0, uintptr(unsafe.Pointer(cString(name))))
}

// ErrNoEntry means that a library lacks the function that lists its platforms.
var ErrNoEntry = errors.New("the library has no function that lists platforms")

// maxHandles bounds the count that a driver can claim.
const maxHandles = 4096

// Platforms lists the library's platforms.
func (l *Library) Platforms() ([]Platform, error) {
	name, function := "clGetPlatformIDs", uintptr(0)
	if l.role == ICD {
		name = "clIcdGetPlatformIDsKHR"
		function = l.extension(name)
	}
	if function == 0 {
		function = l.symbol(name)
	}
	if function == 0 {
		return nil, ErrNoEntry
	}
	l.announce(Call{Function: name})
	handles, err := listHandles(name, function, 0)
	platforms := make([]Platform, len(handles))
	for i, handle := range handles {
		platforms[i] = Platform{&api{l.finder(handle), l.announce}, handle}
	}
	return platforms, err
}

// listHandles calls a function that ends in (capacity, handles, count), and drops NULLs.
func listHandles(name string, function uintptr, bitfield int, subject ...uintptr) ([]uintptr, error) {
	var count uint32
	status := Status(invokeAfter(function, bitfield, subject, 0, 0, uintptr(unsafe.Pointer(&count))))
	if status != Success || count == 0 {
		return nil, errorOf(name, status)
	}
	all := make([]uintptr, min(count, maxHandles))
	status = Status(invokeAfter(function, bitfield, subject, uintptr(len(all)), uintptr(unsafe.Pointer(&all[0])), 0))
	var handles []uintptr
	for _, handle := range all {
		if handle != 0 && status == Success {
			handles = append(handles, handle)
		}
	}
	return handles, errorOf(name, status)
}

func (l *Library) finder(platform uintptr) func(entry) uintptr {
	if l.role == API {
		return func(e entry) uintptr { return l.symbol(e.name) }
	}
	const icd2Tag = 0x434C3331 // the low half, which is all of it on 32-bit machines
	table := wordAt(platform, 0)
	if uint32(wordAt(table, 0)) == icd2Tag {
		if lookup := l.extension("clIcdGetFunctionAddressForPlatformKHR"); lookup != 0 {
			return func(e entry) uintptr {
				return invoke(lookup, 0, platform, uintptr(unsafe.Pointer(cString(e.name))))
			}
		}
	}
	return func(e entry) uintptr { return wordAt(table, e.slot) }
}

// LoaderVersion is the release of a loader that tells it, or "".
func (l *Library) LoaderVersion() string {
	const name, version = "clGetICDLoaderInfoOCLICD", 2
	function := l.extension(name)
	loader := api{func(entry) uintptr { return function }, l.announce}
	value, _ := loader.info(entry{name: name}, "", 0, version) // older loaders have none
	return text(value)
}

// Platform is an OpenCL platform.
type Platform struct {
	*api
	handle uintptr
}

// Device is an OpenCL device.
type Device struct {
	Platform Platform
	handle   uintptr
}

// Devices lists the platform's devices. An empty platform is no error.
func (p Platform) Devices() ([]Device, error) {
	const allTypes = 0xFFFFFFFF
	function, err := p.prepare(getDeviceIDs, "")
	if err != nil {
		return nil, err
	}
	handles, err := listHandles(getDeviceIDs.name, function, getDeviceIDs.bitfield, p.handle, allTypes)
	if StatusOf(err) == DeviceNotFound {
		return nil, nil
	}
	devices := make([]Device, len(handles))
	for i, handle := range handles {
		devices[i] = Device{p, handle}
	}
	return devices, err
}

// Query asks for one of PlatformProperties.
func (p Platform) Query(property Property) (Value, error) {
	return property.read(p.info(getPlatformInfo, property.Name, property.form.size, p.handle, uintptr(property.code)))
}

// Query asks for one of DeviceProperties.
func (d Device) Query(property Property) (Value, error) {
	return property.read(d.Platform.info(getDeviceInfo, property.Name, property.form.size, d.handle, uintptr(property.code)))
}
