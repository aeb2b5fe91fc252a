// Package cl is a thin OpenCL binding whose calls are made in another process,
// with the names of OpenCL's error codes and properties.
package cl

import (
	"fmt"
	"slices"
)

// entry is an OpenCL function. None of these is newer than OpenCL 1.0.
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

// Call names a call into a driver.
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

// api is the functions of one platform.
type api struct {
	remote
	find func(entry) uintptr
}

// invoke makes a call and returns what it returns.
func (a *api) invoke(e entry, property string, args ...Argument) (uintptr, error) {
	a.Announce(Call{e.name, property})
	function := a.find(e)
	if function == 0 && a.Err() == nil {
		return 0, fmt.Errorf("the driver has no %s", e.name)
	}
	result := a.Invoke(function, e.bitfield, args...)
	return result, a.Err()
}

// call is for functions that return their status.
func (a *api) call(e entry, args ...Argument) error { return a.callAbout(e, "", args...) }

func (a *api) callAbout(e entry, property string, args ...Argument) error {
	status, err := a.invoke(e, property, args...)
	if err != nil {
		return err
	}
	return errorOf(e.name, Status(status))
}

// create is for functions that return an object, and their status through a last argument.
func (a *api) create(e entry, args ...Argument) (uintptr, error) {
	status := out(make([]byte, 4))
	handle, err := a.invoke(e, "", append(args, status)...)
	if err != nil {
		return 0, err
	}
	err = errorOf(e.name, Status(status.number()))
	if err == nil && handle == 0 {
		return 0, fmt.Errorf("%s reported success and returned NULL", e.name)
	}
	return handle, err
}

// maxAnswer bounds what a driver can make us allocate.
const maxAnswer = 16 << 20

// info makes a clGet*Info call. With a size of 0 it asks for the size first.
func (a *api) info(e entry, property string, size uintptr, subject ...Argument) ([]byte, error) {
	if size == 0 {
		needed := outWord(0)
		err := a.callAbout(e, property, append(subject, null, null, needed)...)
		size = needed.number()
		if err != nil || size == 0 { // NVIDIA 470 refuses to fetch an empty list
			return nil, err
		}
		if size > maxAnswer {
			return nil, &Error{e.name, OutOfHostMemory}
		}
	}
	value, written := make([]byte, size), outWord(size)
	err := a.callAbout(e, property, append(subject, word(size), out(value), written)...)
	return value[:min(size, written.number())], err
}

// maxHandles bounds the count that a driver can claim.
const maxHandles = 4096

// list calls a function that ends in (capacity, handles, count), and drops NULLs.
func (a *api) list(e entry, subject ...Argument) ([]uintptr, error) {
	count := out(make([]byte, 4))
	err := a.call(e, append(subject, null, null, count)...)
	if err != nil || count.number() == 0 {
		return nil, err
	}
	capacity := min(count.number(), maxHandles)
	all := make([]byte, int(capacity)*WordSize)
	if err := a.call(e, append(subject, word(capacity), out(all), null)...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(wordsIn(all), func(handle uintptr) bool { return handle == 0 }), nil
}
