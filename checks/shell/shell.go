// Package shell writes the commands that a person is told to type. It keeps
// cldoctor's own syntax apart from the values in it, so that a value is always
// quoted, and can be masked exactly.
package shell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

// Command is one line for a shell.
type Command struct {
	// Format is cldoctor's own text, with %s for each word and %u for a user's name.
	Format string
	Values []string
}

// Line makes a command. format must be a constant, since nothing in it is quoted.
func Line(format string, values ...string) Command { return Command{format, values} }

// Words is a command with any number of words after its own text.
func Words(start string, words ...string) Command {
	return Command{start + strings.Repeat(" %s", len(words)), words}
}

// Comment is a line that a shell passes over.
func Comment(text string) Command {
	return Command{Format: "# " + strings.Join(strings.Fields(strings.ReplaceAll(text, "%", "")), " ")}
}

// WithoutSudo is the command as root types it. Containers and boards often have no sudo.
func (c Command) WithoutSudo() Command {
	c.Format = strings.ReplaceAll(c.Format, "sudo ", "")
	return c
}

var verb = regexp.MustCompile(`%[su]`)

// Render writes the command with what word makes of each value.
func (c Command) Render(word func(value string, isUser bool) string) string {
	values := c.Values
	return verb.ReplaceAllStringFunc(c.Format, func(verb string) string {
		value := values[0]
		values = values[1:]
		return word(value, verb == "%u")
	})
}

func (c Command) String() string {
	return c.Render(func(value string, _ bool) string { return Quote(value) })
}

// Quote makes text one word of a command.
func Quote(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return shellescape.Quote(text)
	}
	// A terminal must not see such bytes raw, and bash's $'\xNN' does without them.
	var word strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&word, `\x%02x`, b)
		} else {
			word.WriteByte(b)
		}
	}
	return "$'" + word.String() + "'"
}
