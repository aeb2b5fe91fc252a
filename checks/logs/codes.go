package logs

import (
	"bytes"

	"cldoctor/checks"
	"cldoctor/probe/cl"
)

func isWord(b byte) bool {
	return b == '_' || isDigit(b) || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func mentionsOpenCL(line []byte) bool {
	for _, word := range []string{"clGet", "clCreate", "clBuild", "clCompile", "clLink", "clSet", "clEnqueue", "clFinish", "clFlush", "clWait", "OpenCL", "opencl", "to host", "execute kernel", "kernel arguments"} {
		if bytes.Contains(line, []byte(word)) {
			return true
		}
	}
	return false
}

// namesCode reports whether a line has a code's name as a word. PyOpenCL leaves out the CL_.
func namesCode(line []byte, status cl.Status) bool {
	name := []byte(status.Name()[len("CL_"):])
	before, after, _ := bytes.Cut(line, name)
	if len(after) > 0 && isWord(after[0]) {
		return false
	}
	if before, whole := bytes.CutSuffix(before, []byte("CL_")); whole {
		return len(before) == 0 || !isWord(before[len(before)-1])
	}
	return (len(before) == 0 || !isWord(before[len(before)-1])) && (status == cl.PlatformNotFound || mentionsOpenCL(line))
}

// numberedCode finds a code such as -54 in a line about a failure, or gives Success.
// Small numbers count only beside OpenCL's name, because the kernel's errors look the same.
func numberedCode(line []byte) cl.Status {
	for rest, at := line, 0; ; {
		i := bytes.IndexByte(rest, '-')
		if i < 0 {
			return cl.Success
		}
		at, rest = at+i+1, rest[i+1:]
		status, digits := cl.Success, 0
		for ; digits < min(len(rest), 5) && isDigit(rest[digits]); digits++ {
			status = 10*status - cl.Status(rest[digits]-'0')
		}
		inDate := at > 1 && isDigit(line[at-2]) || digits < len(rest) && (isWord(rest[digits]) || rest[digits] == '-')
		if status == cl.Success || inDate || rest[0] == '0' || checks.Meaning(status) == "" {
			continue
		}
		if status < -1000 && (at < 2 || !isWord(line[at-2]) || bytes.HasSuffix(bytes.ToLower(line[:at-1]), []byte("err"))) || (at < 2 || !isWord(line[at-2])) && mentionsOpenCL(line) {
			return status
		}
	}
}
