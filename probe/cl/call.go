// Package cl is a thin OpenCL binding that opens its library at run time, with
// the names of OpenCL's error codes and properties. Only workers call into it.
package cl

/*
#cgo CFLAGS: -Wall
#cgo LDFLAGS: -ldl
#include <stdint.h>

typedef uintptr_t word;

// Every argument of these calls fits a register, and a callee ignores extra ones.
static word call_words(word fn, const word *a) {
	return ((word (*)(word, word, word, word, word, word, word, word, word, word, word))fn)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

// A cl_bitfield is 64 bits wide on 32-bit machines too, which moves what follows it.
static word call_bitfield1(word fn, const word *a) {
	return ((word (*)(word, uint64_t, word, word, word, word, word, word))fn)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}
static word call_bitfield2(word fn, const word *a) {
	return ((word (*)(word, word, uint64_t, word))fn)(a[0], a[1], a[2], a[3]);
}
static word call_bitfield3(word fn, const word *a) {
	return ((word (*)(word, word, word, uint64_t, word, word, word, word, word, word))fn)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
}

static word word_at(word address, int index) { return ((const word *)address)[index]; }
*/
import "C"

import (
	"fmt"
	"unsafe"
)

// entry is an OpenCL function. None is newer than OpenCL 1.0.
type entry struct {
	name     string
	slot     int // in an ICD's dispatch table
	bitfield int // position of the cl_bitfield argument, or 0
}

var (
	getPlatformInfo         = entry{"clGetPlatformInfo", 1, 0}
	getDeviceIDs            = entry{"clGetDeviceIDs", 2, 1}
	getDeviceInfo           = entry{"clGetDeviceInfo", 3, 0}
	createContext           = entry{"clCreateContext", 4, 0}
	releaseContext          = entry{"clReleaseContext", 7, 0}
	createCommandQueue      = entry{"clCreateCommandQueue", 9, 2}
	releaseCommandQueue     = entry{"clReleaseCommandQueue", 11, 0}
	createBuffer            = entry{"clCreateBuffer", 14, 1}
	createImage2D           = entry{"clCreateImage2D", 15, 1}
	releaseMemObject        = entry{"clReleaseMemObject", 18, 0}
	createProgramWithSource = entry{"clCreateProgramWithSource", 26, 0}
	createProgramWithBinary = entry{"clCreateProgramWithBinary", 27, 0}
	releaseProgram          = entry{"clReleaseProgram", 29, 0}
	buildProgram            = entry{"clBuildProgram", 30, 0}
	getProgramBuildInfo     = entry{"clGetProgramBuildInfo", 33, 0}
	createKernel            = entry{"clCreateKernel", 34, 0}
	createKernelsInProgram  = entry{"clCreateKernelsInProgram", 35, 0}
	releaseKernel           = entry{"clReleaseKernel", 37, 0}
	setKernelArg            = entry{"clSetKernelArg", 38, 0}
	getKernelInfo           = entry{"clGetKernelInfo", 39, 0}
	getKernelWorkGroupInfo  = entry{"clGetKernelWorkGroupInfo", 40, 0}
	getEventInfo            = entry{"clGetEventInfo", 42, 0}
	releaseEvent            = entry{"clReleaseEvent", 44, 0}
	finish                  = entry{"clFinish", 47, 0}
	enqueueReadBuffer       = entry{"clEnqueueReadBuffer", 48, 0}
	enqueueWriteBuffer      = entry{"clEnqueueWriteBuffer", 49, 0}
	enqueueCopyBuffer       = entry{"clEnqueueCopyBuffer", 50, 0}
	enqueueReadImage        = entry{"clEnqueueReadImage", 51, 0}
	enqueueMapBuffer        = entry{"clEnqueueMapBuffer", 56, 3}
	enqueueUnmapMemObject   = entry{"clEnqueueUnmapMemObject", 58, 0}
	enqueueNDRangeKernel    = entry{"clEnqueueNDRangeKernel", 59, 0}
)

// WordSize is the size of size_t and of a handle.
const WordSize = int(unsafe.Sizeof(uintptr(0)))

// api is the functions of one platform.
type api struct {
	find     func(entry) uintptr
	announce func(Call)
}

// Call names an OpenCL call that is about to be made.
type Call struct {
	Function string `json:"function"`
	Property string `json:"property,omitempty"`
}

func (c Call) String() string {
	if c.Property == "" {
		return c.Function
	}
	return c.Function + "(" + c.Property + ")"
}

// Error is an OpenCL call that returned an error code.
type Error struct {
	Function string
	Status   Status
}

func (e *Error) Error() string { return fmt.Sprintf("%s returned %s", e.Function, e.Status) }

func errorOf(function string, status Status) error {
	if status == Success {
		return nil
	}
	return &Error{function, status}
}

//go:uintptrescapes
func invoke(function uintptr, bitfield int, args ...uintptr) uintptr {
	var words [11]C.word
	for i, arg := range args {
		words[i] = C.word(arg)
	}
	switch fn := C.word(function); bitfield {
	case 1:
		return uintptr(C.call_bitfield1(fn, &words[0]))
	case 2:
		return uintptr(C.call_bitfield2(fn, &words[0]))
	case 3:
		return uintptr(C.call_bitfield3(fn, &words[0]))
	default:
		return uintptr(C.call_words(fn, &words[0]))
	}
}

func wordAt(address uintptr, index int) uintptr {
	return uintptr(C.word_at(C.word(address), C.int(index)))
}

// prepare announces a call and returns its function.
func (a *api) prepare(e entry, property string) (uintptr, error) {
	a.announce(Call{e.name, property})
	if function := a.find(e); function != 0 {
		return function, nil
	}
	return 0, fmt.Errorf("the driver has no %s", e.name)
}

// call is for functions that return their status.
//
//go:uintptrescapes
func (a *api) call(e entry, args ...uintptr) error {
	function, err := a.prepare(e, "")
	if err != nil {
		return err
	}
	return errorOf(e.name, Status(invoke(function, e.bitfield, args...)))
}

// create is for functions that return an object, and their status through a last argument.
//
//go:uintptrescapes
func (a *api) create(e entry, args ...uintptr) (uintptr, error) {
	function, err := a.prepare(e, "")
	if err != nil {
		return 0, err
	}
	var status Status
	handle := invokeAfter(function, e.bitfield, args, uintptr(unsafe.Pointer(&status)))
	if handle == 0 && status == Success {
		return 0, fmt.Errorf("%s reported success and returned NULL", e.name)
	}
	return handle, errorOf(e.name, status)
}

// invokeAfter appends arguments that may point at Go memory.
//
//go:uintptrescapes
func invokeAfter(function uintptr, bitfield int, first []uintptr, rest ...uintptr) uintptr {
	return invoke(function, bitfield, append(first[:len(first):len(first)], rest...)...)
}

// maxAnswer bounds what a driver can make us allocate.
const maxAnswer = 16 << 20

// info makes a clGet*Info call. With a size of 0 it asks for the size first.
func (a *api) info(e entry, property string, size uintptr, subject ...uintptr) ([]byte, error) {
	function, err := a.prepare(e, property)
	if err != nil {
		return nil, err
	}
	if size == 0 {
		status := Status(invokeAfter(function, 0, subject, 0, 0, uintptr(unsafe.Pointer(&size))))
		if status != Success || size == 0 { // NVIDIA 470 refuses to fetch an empty list
			return nil, errorOf(e.name, status)
		}
		if size > maxAnswer {
			return nil, &Error{e.name, OutOfHostMemory}
		}
	}
	value, written := make([]byte, size), size
	status := Status(invokeAfter(function, 0, subject, size, uintptr(unsafe.Pointer(&value[0])), uintptr(unsafe.Pointer(&written))))
	return value[:min(size, written)], errorOf(e.name, status)
}
