package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cldoctor/checks"
)

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func (c choice[T]) words() []string {
	return checks.Map(c.allowed, func(word T) string { return string(word) })
}
func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "WORD" }

func (c choice[T]) Set(word string) error {
	*c.value = T(strings.ToLower(word))
	if !slices.Contains(c.allowed, *c.value) {
		return fmt.Errorf("the choices are %s", strings.Join(c.words(), ", "))
	}
	return nil
}

// addChoice adds a flag whose default is the first of the words allowed.
func addChoice[T ~string](command *cobra.Command, value *T, name string, allowed ...T) {
	flag := choice[T]{value, allowed}
	*value = allowed[0]
	command.Flags().Var(flag, name, strings.Join(flag.words(), ", "))
	completions := cobra.FixedCompletions(flag.words(), cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc(name, completions) // the flag exists
}

// timeout is a flag that takes a duration, or a plain number of seconds.
type timeout time.Duration

func (t *timeout) String() string { return "" }
func (t *timeout) Type() string   { return "TIME" }

func (t *timeout) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	*t = timeout(duration)
	if err != nil || duration <= 0 {
		return errors.New("it takes a time above 0, such as 30s or 2m")
	}
	return nil
}

// operands names a command's arguments, so that a wrong number of them gets a useful message.
func operands(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing\nUsage: %s", names[len(args)], command.UseLine())
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q\nUsage: %s", args[len(names)], command.UseLine())
		}
		return nil
	}
}
