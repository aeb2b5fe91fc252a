package cl

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Process is a C program that calls functions on our behalf.
type Process interface {
	// Announce names what the next invocations are for, in case one never returns.
	Announce(Call)
	// Invoke calls the function at an address, or a Helper. bitfield is the position
	// of a cl_bitfield among the arguments, or 0. After a death it returns 0.
	Invoke(function uintptr, bitfield int, args ...Argument) uintptr
	// Err is why the process is dead, or nil.
	Err() error
}

// Argument is a word, or a pointer to a copy of Memory that lasts for the call.
type Argument struct {
	Word   uintptr
	Memory []byte
	// Out means that the function writes to the memory, which is then copied back.
	Out bool
}

// The helpers that a Process offers beside the driver's functions, in the order of worker/server.c.
const (
	helperOpen   uintptr = iota + 1 // (name, lazy, global), as dlopen
	helperSymbol                    // dlsym
	helperError                     // dlerror
	helperPath                      // (library), the file that was loaded
	helperLength                    // strlen
	helperCopy                      // memcpy
	helperKeep                      // strdup
	helperMap                       // (path, size), which maps a file
	helperEnter                     // chdir
	helperExit                      // exit
	helperReport                    // which has variables reported, and gives the process's ID
)

// WordSize is the size of size_t and of a handle.
const WordSize = int(unsafe.Sizeof(uintptr(0)))

var null Argument

func word[T uintptr | int](value T) Argument { return Argument{Word: uintptr(value)} }
func in(data []byte) Argument                { return Argument{Memory: data} }
func out(data []byte) Argument               { return Argument{Memory: data, Out: true} }
func cString(text string) Argument           { return in(append([]byte(text), 0)) }

func flag(set bool) Argument {
	if set {
		return word(1)
	}
	return null
}

// words points to an array of size_t or of handles. An empty one is NULL.
func words[T uintptr | int](values ...T) Argument {
	return in(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*WordSize))
}

// outWord points to one size_t or handle for the function to fill in.
func outWord(before uintptr) Argument { return out(words(before).Memory) }

// number is what the function left in a small output.
func (a Argument) number() uintptr { return uintptr(unsigned(a.Memory)) }

func wordsIn(data []byte) (values []uintptr) {
	for chunk := range slices.Chunk(data, WordSize) {
		values = append(values, uintptr(unsigned(chunk)))
	}
	return values
}

func uint32s(values ...uint32) Argument {
	data, _ := binary.Append(nil, binary.NativeEndian, values) // cannot fail for this type
	return in(data)
}

// remote reads and writes the memory of a Process.
type remote struct{ Process }

func (r remote) help(helper uintptr, args ...Argument) uintptr { return r.Invoke(helper, 0, args...) }

func (r remote) read(address uintptr, size int) []byte {
	data := make([]byte, size)
	r.help(helperCopy, out(data), word(address), word(size))
	return data
}

func (r remote) write(address uintptr, data []byte) {
	r.help(helperCopy, word(address), in(data), word(len(data)))
}

func (r remote) wordAt(address uintptr, index int) uintptr {
	return uintptr(unsigned(r.read(address+uintptr(index*WordSize), WordSize)))
}

func (r remote) stringAt(address uintptr) string {
	if address == 0 {
		return ""
	}
	return string(r.read(address, int(min(r.help(helperLength, word(address)), maxAnswer))))
}

// ReportVariables has a process tell of each variable that is asked for from now on. It returns the process's ID.
func ReportVariables(p Process) int { return int(p.Invoke(helperReport, 0)) }

// Exiting is the call in which a driver's destructors and exit handlers run.
const Exiting = "exit"

// Exit ends a process as a C program that returns from main ends.
func Exit(p Process) {
	p.Announce(Call{Function: Exiting})
	p.Invoke(helperExit, 0, null)
}
