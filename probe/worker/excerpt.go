package worker

import "strings"

// excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	head, tail []byte
	cut        bool
}

const excerptHalf = 8 << 10

func (e *excerpt) Write(data []byte) (int, error) {
	room := min(len(data), excerptHalf-len(e.head))
	e.head = append(e.head, data[:room]...)
	e.tail = append(e.tail, data[room:]...)
	if extra := len(e.tail) - excerptHalf; extra > 0 {
		e.tail, e.cut = e.tail[extra:], true
	}
	return len(data), nil
}

func (e *excerpt) String() string {
	gap := ""
	if e.cut {
		gap = "\n[...]\n"
	}
	return strings.TrimSpace(strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "\uFFFD"))
}

// Excerpt shortens a long log to its start and its end.
func Excerpt(text string) string {
	var e excerpt
	_, _ = e.Write([]byte(text)) // cannot fail
	return e.String()
}
