package cl

import (
	"errors"
	"slices"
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
	remote
	handle uintptr
	role   Role
}

// Open loads a library into a process.
func Open(p Process, name string, role Role, lazy bool) (*Library, error) {
	l := &Library{remote: remote{p}, role: role}
	global := role == API // as in a program that links it
	p.Announce(Call{Function: "dlopen"})
	l.handle = l.help(helperOpen, cString(name), flag(lazy), flag(global))
	if l.handle != 0 {
		return l, nil
	}
	message := l.stringAt(l.help(helperError))
	if err := p.Err(); err != nil {
		return nil, err
	}
	return nil, errors.New(message)
}

// Path is the file that the dynamic linker chose.
func (l *Library) Path() string { return l.stringAt(l.help(helperPath, word(l.handle))) }

func (l *Library) symbol(name string) uintptr {
	return l.help(helperSymbol, word(l.handle), cString(name))
}

func (l *Library) extension(name string) uintptr {
	const lookup = "clGetExtensionFunctionAddress"
	function := l.symbol(lookup)
	if function == 0 {
		return 0
	}
	l.Announce(Call{lookup, name})
	return l.Invoke(function, 0, cString(name))
}

// only is the api of a single function that belongs to no platform.
func (l *Library) only(function uintptr) *api {
	return &api{l.remote, func(entry) uintptr { return function }}
}

// ErrNoEntry means that a library lacks the function that lists its platforms.
var ErrNoEntry = errors.New("the library has no function that lists platforms")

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
	if function == 0 && l.Err() == nil {
		return nil, ErrNoEntry
	}
	handles, err := l.only(function).list(entry{name: name})
	platforms := make([]Platform, len(handles))
	for i, handle := range handles {
		platforms[i] = Platform{&api{l.remote, remembering(l.finder(handle))}, handle}
	}
	return platforms, err
}

func (l *Library) finder(platform uintptr) func(entry) uintptr {
	if l.role == API {
		return func(e entry) uintptr { return l.symbol(e.name) }
	}
	const icd2Tag = 0x434C3331 // the low half, which is all of it on 32-bit machines
	table := l.wordAt(platform, 0)
	if uint32(l.wordAt(table, 0)) == icd2Tag {
		if lookup := l.extension("clIcdGetFunctionAddressForPlatformKHR"); lookup != 0 {
			return func(e entry) uintptr { return l.Invoke(lookup, 0, word(platform), cString(e.name)) }
		}
	}
	return func(e entry) uintptr { return l.wordAt(table, e.slot) }
}

func remembering(find func(entry) uintptr) func(entry) uintptr {
	found := map[entry]uintptr{}
	return func(e entry) uintptr {
		if found[e] == 0 {
			found[e] = find(e)
		}
		return found[e]
	}
}

// LoaderVersion is the release of a loader that tells it, or "".
func (l *Library) LoaderVersion() string {
	const name, version = "clGetICDLoaderInfoOCLICD", 2
	value, _ := l.only(l.extension(name)).info(entry{name: name}, "", 0, word(version)) // older loaders have none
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

// Devices lists the platform's devices. An empty platform is no error. Those of the
// custom type, which came with OpenCL 1.2, are not among "all", and come last.
func (p Platform) Devices(withCustom bool) ([]Device, error) {
	const allTypes, customType uintptr = 0xFFFFFFFF, 1 << 4
	handles, err := p.list(getDeviceIDs, word(p.handle), word(allTypes))
	if StatusOf(err) == DeviceNotFound {
		err = nil
	}
	if err == nil && withCustom {
		custom, _ := p.list(getDeviceIDs, word(p.handle), word(customType))
		custom = slices.DeleteFunc(custom, func(handle uintptr) bool { return slices.Contains(handles, handle) })
		handles = append(handles, custom...)
	}
	devices := make([]Device, len(handles))
	for i, handle := range handles {
		devices[i] = Device{p, handle}
	}
	return devices, err
}

// Query asks for one of PlatformProperties.
func (p Platform) Query(property Property) (Value, error) {
	return p.query(getPlatformInfo, p.handle, property)
}

// Query asks for one of DeviceProperties.
func (d Device) Query(property Property) (Value, error) {
	return d.Platform.query(getDeviceInfo, d.handle, property)
}

func (a *api) query(e entry, handle uintptr, property Property) (Value, error) {
	return property.read(a.info(e, property.Name, property.form.size, word(handle), word(uintptr(property.code))))
}
