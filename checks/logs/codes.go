package logs

import (
	"bytes"
	"slices"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

// failureWords mark the lines that are searched for a code's number.
var failureWords = []string{"fail", "Fail", "FAIL", "rror", "Err", "ERR", "err=", "err ", "returned", "(-", "-1001"}

// openCLWords mark a line as one about OpenCL. The last three are how widely copied samples word a failed call.
var openCLWords = []string{
	"clGet", "clCreate", "clBuild", "clCompile", "clLink", "clSet", "clEnqueue", "clFinish", "clFlush", "clWait",
	"OpenCL", "opencl",
	"to host", "execute kernel", "kernel arguments",
}

func mentionsOpenCL(line []byte) bool {
	return slices.ContainsFunc(openCLWords, func(word string) bool { return bytes.Contains(line, []byte(word)) })
}

// shortName is a code's name without the CL_, as PyOpenCL prints it.
func shortName(status cl.Status) string { return strings.TrimPrefix(status.Name(), "CL_") }

// namesCode reports whether a line has a code's name as a whole word.
func namesCode(line []byte, status cl.Status) bool {
	before, after, found := bytes.Cut(line, []byte(shortName(status)))
	before, hasPrefix := bytes.CutSuffix(before, []byte("CL_"))
	if !found || endsInWord(before) || startsWithWord(after) {
		return false
	}
	// Without the prefix, a name such as INVALID_VALUE could be any library's.
	return hasPrefix || status == cl.PlatformNotFound || mentionsOpenCL(line)
}

// numberedCode finds a code such as -54 in a line about a failure, or gives Success.
func numberedCode(line []byte) cl.Status {
	for from := 0; ; {
		i := bytes.IndexByte(line[from:], '-')
		if i < 0 {
			return cl.Success
		}
		minus := from + i
		status := codeAfterMinus(line[minus+1:])
		if status != cl.Success && readsAsCode(status, line, minus) {
			return status
		}
		from = minus + 1
	}
}

// codeAfterMinus reads the digits that text starts with. It gives Success unless they are a known code.
func codeAfterMinus(text []byte) cl.Status {
	const mostDigits = 5
	var status cl.Status
	digits := 0
	for digits < min(len(text), mostDigits) && isDigit(text[digits]) {
		status = 10*status - cl.Status(text[digits]-'0')
		digits++
	}
	if digits == 0 || text[0] == '0' {
		return cl.Success
	}
	rest := text[digits:]
	goesOn := startsWithWord(rest) || bytes.HasPrefix(rest, []byte("-")) // as a date or a version does
	if goesOn || checks.Meaning(status) == "" {
		return cl.Success
	}
	return status
}

// readsAsCode reports whether the number whose sign is at line[minus] is meant as an OpenCL error.
func readsAsCode(status cl.Status, line []byte, minus int) bool {
	// Only OpenCL has codes as large as -1001. The small ones look just like the kernel's errors.
	distinctive := status <= cl.PlatformNotFound
	before := line[:minus]
	if endsInWord(before) { // a hyphen, except in "err-1001"
		return distinctive && bytes.HasSuffix(bytes.ToLower(before), []byte("err"))
	}
	return distinctive || mentionsOpenCL(line)
}

func startsWithWord(text []byte) bool { return len(text) > 0 && isWordByte(text[0]) }

func endsInWord(text []byte) bool { return len(text) > 0 && isWordByte(text[len(text)-1]) }

func isWordByte(b byte) bool {
	return b == '_' || isDigit(b) || ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
