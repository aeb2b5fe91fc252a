package facts

import (
	"fmt"
	"path/filepath"
	"slices"

	"cldoctor/probe/host"
)

// Crash is where a process was when it crashed.
type Crash struct {
	// Frames go from the crash outwards, one for each library that the calls passed through. The list can
	// end early. After a stack overflow it has only the library with the most frames.
	Frames []Frame `json:"frames,omitempty"`
	// StackOverflow means that the thread had used up its stack.
	StackOverflow bool `json:"stack_overflow,omitempty"`
	// Loading means that the thread was inside dlopen.
	Loading bool `json:"loading,omitempty"`
	// Interposed is set if the Site was entered in place of another library, or has symbols taken from it.
	Interposed *Interposition `json:"interposed,omitempty"`
}

// Frame is a place in the code of a process.
type Frame struct {
	// Library is the file, with its links resolved. It is "" for code that was made at run time, as a kernel's is.
	Library string `json:"library,omitempty"`
	// Offset is the address inside the file, as addr2line takes it.
	Offset uint64 `json:"offset,omitempty"`
	// Symbol is the exported function that contains it, if one does.
	Symbol string `json:"symbol,omitempty"`
	// Program means that the file is the executable.
	Program bool `json:"in_program,omitempty"`
}

// Interposition is a symbol that the dynamic linker bound to a library which its caller does not depend on.
type Interposition struct {
	Symbol string `json:"symbol"`
	// Others counts the further symbols that went the same way, where they were counted.
	Others int    `json:"others,omitempty"`
	Caller string `json:"caller"`
	// Bound is the file whose copy the caller gets.
	Bound string `json:"bound"`
	// Expected defines the symbol too, and is the caller or one of its dependencies.
	Expected string `json:"expected"`
	// Entered means that the crash was inside that copy. Otherwise it was in the caller, and may have another cause.
	Entered bool `json:"entered,omitempty"`
	// Weak marks a copy such as an inline function's, which is meant to be the same everywhere.
	Weak bool `json:"weak,omitempty"`
}

// Certain reports whether the crash is known to follow from it.
func (i Interposition) Certain() bool { return i.Entered && !i.Weak }

// IsCLibrary reports whether a file is part of the C library.
func IsCLibrary(path string) bool {
	return host.Matches(filepath.Base(path), "libc.so*", "libc-2.*", "libc.musl*", "ld-*.so*",
		"libpthread[.-]*", "libdl[.-]*", "libm.so*", "libm-2.*")
}

// InRuntime reports whether the frame is in the C or C++ runtime, which crashes and aborts on behalf of its callers.
func (f Frame) InRuntime() bool {
	others := []string{"libstdc++.so*", "libgcc_s.so*", "libc++.so*", "libc++abi.so*", "libunwind.so*"}
	return IsCLibrary(f.Library) || host.Matches(filepath.Base(f.Library), others...)
}

func (f Frame) String() string {
	switch {
	case f.Library == "":
		return "code that was made at run time"
	case f.Offset == 0:
		return f.Library
	case f.Symbol == "":
		return fmt.Sprintf("%s + %#x", f.Library, f.Offset)
	}
	return fmt.Sprintf("%s + %#x (%s)", f.Library, f.Offset, f.Symbol)
}

// Outside lists the frames that are not the runtime's. The crash may be nil.
func (c *Crash) Outside() []Frame {
	if c == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Frames), Frame.InRuntime)
}

// Site is the innermost frame outside the runtime, if one is known. The crash may be nil.
func (c *Crash) Site() (site Frame, known bool) {
	if frames := c.Outside(); len(frames) > 0 {
		return frames[0], true
	}
	return Frame{}, false
}

// Overflowed reports whether the process is known to have used up a thread's stack.
func (f Fault) Overflowed() bool { return f.Crash != nil && f.Crash.StackOverflow }
