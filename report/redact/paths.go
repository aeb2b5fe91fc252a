package redact

import (
	"path/filepath"
	"strings"
)

// pathEnds are the characters that end a path inside other text.
const pathEnds = " \t\r\n\x00:;,='\"`()[]<>|"

// place is the path, or other run of characters, that a word is part of.
type place struct {
	// head is what precedes the word, and tail what follows it.
	head, word, tail string
}

func placeOf(text string, start, end int) place {
	const longestPath = 4096
	head, tail := text[max(0, start-longestPath):start], text[end:min(len(text), end+longestPath)]
	head = head[strings.LastIndexAny(head, pathEnds)+1:]
	if i := strings.IndexByte(head, '/'); i > 0 && separator().MatchString(head[:i]) { // such as -I
		head = head[i:]
	}
	if i := strings.IndexAny(tail, pathEnds); i >= 0 {
		tail = tail[:i]
	}
	return place{head, text[start:end], tail}
}

func (p place) String() string { return p.head + p.word + p.tail }

func (p place) isAbsolute() bool {
	return strings.HasPrefix(p.head, "/") || strings.HasPrefix(p.head, homeVariable+"/")
}

// isPath tells max/kernel.cl from min/max.
func (p place) isPath() bool {
	whole := strings.TrimRight(p.String(), ".")
	slashes := strings.Count(whole, "/")
	return p.isAbsolute() || slashes > 1 || (slashes == 1 && strings.ContainsAny(whole, ".~"))
}

var (
	usersFolders  = lazy(`(?i)/(?:homes?\d*|users|media|scratch)/$`)
	kernelFolders = lazy(`^/(?:sys/(?:bus|class|devices|firmware|kernel|module|power)|proc/(?:driver|device-tree))\b`)
	systemFolders = lazy(`^/(?:sys|proc|dev|usr|lib\w*|etc|boot|s?bin|opt)/`)
	// openFolders are the places inside those where people put what is their own.
	openFolders = lazy(`^/(?:(?:opt|usr/local)/[^/]*$|dev/shm/|usr/(?:local/)?(?:home|people|scratch|tmp|work)\w*/)`)
)

// isUsersFolder reports whether the word is the whole name of a folder where each user has one.
func (p place) isUsersFolder() bool {
	return endsComponent(p.tail, 0) && usersFolders().MatchString(p.head)
}

// inKernelFolder reports whether the kernel chose the name.
func (p place) inKernelFolder() bool {
	return p.isAbsolute() && kernelFolders().MatchString(p.String())
}

// inSystemFolder reports whether a package is likely to have chosen the name.
func (p place) inSystemFolder() bool {
	return systemFolders().MatchString(p.head) && !openFolders().MatchString(p.head)
}

// isLibrary reports whether the word is in a name such as libnvidia-ml.so, by which checks know a library.
func (p place) isLibrary() bool {
	base := filepath.Base(p.String())
	return !strings.Contains(p.tail, "/") && strings.HasPrefix(base, "lib") && strings.Contains(base, ".so")
}

// startsPath tells /home/a from the end of /mnt/home/a.
func startsPath(text string, i int) bool {
	return startsWord(text, i) && (i == 0 || !strings.ContainsAny(text[i-1:i], "._-"))
}

// endsComponent tells /home/a from the start of /home/a.b, but not from the end of a sentence.
func endsComponent(text string, end int) bool {
	rest := strings.TrimLeft(text[end:], ".")
	return rest == "" || strings.ContainsAny(rest[:1], pathEnds+`/\`+"\x1b")
}
