package cmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cldoctor/checks/diagnose"
	"cldoctor/probe/host"
	"cldoctor/report"
	"cldoctor/report/redact"
	"cldoctor/vendors"
)

// output is the flags that say where and how a result goes.
type output struct {
	format            report.Format
	json              bool
	files             []string
	color             string
	verbose, noRedact bool
	// input is a file that a flag names. Like the arguments, it is never written over.
	input string
	// terminal is where a person reads: standard output, unless that belongs to a program.
	terminal *os.File
}

func (o *output) addFlags(command *cobra.Command) {
	o.terminal = os.Stdout
	addChoice(command, &o.format, "format", report.Formats...)
	addChoice(command, &o.color, "color", "auto", "always", "never")
	flags := command.Flags()
	flags.BoolVar(&o.json, "json", false, "short for --format json")
	flags.StringArrayVarP(&o.files, "output", "o", nil, "also save to `FILE`: .json, .md, .xml or .txt")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show all evidence, and each step before it runs")
	flags.BoolVar(&o.noRedact, "no-redact", false, "keep names, home paths, UUIDs and addresses")
	command.MarkFlagsMutuallyExclusive("format", "json")
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		return o.validate(append([]string{o.input}, args...))
	}
}

// validate refuses a file that cannot be written before minutes are spent on what goes into it.
func (o *output) validate(inputs []string) error {
	if o.json {
		o.format = report.JSON
	}
	for _, path := range o.files {
		if _, err := report.FormatOf(path); err != nil {
			return err
		}
		if err := writable(path, inputs); err != nil {
			return err
		}
	}
	return nil
}

// writable refuses a file that cannot be written, or that one of the words names.
func writable(path string, words []string) error {
	if err := unix.Access(filepath.Dir(path)+"/.", unix.W_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	file := host.Root("").Stat(path)
	if !file.Exists() {
		return nil
	}
	if file.Kind != host.Regular {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	// A name also counts inside --flag=FILE, or in a line for a shell.
	separates := func(r rune) bool { return strings.ContainsRune(" =,;<'\"", r) }
	pieces := strings.FieldsFunc(strings.Join(words, " "), separates)
	for _, input := range slices.Concat(words, pieces) {
		if sameFile(input, path) {
			return fmt.Errorf("cannot write %s: it is also the input", path)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // one that is missing is the same as no other
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func (o *output) style() report.Style {
	locale := strings.ToUpper(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	width, _, _ := term.GetSize(int(o.terminal.Fd())) // 0 if it is no terminal
	isUTF8 := strings.Contains(locale, "UTF-8") || strings.Contains(locale, "UTF8")
	takesColor := os.Getenv("NO_COLOR") == "" && isTerminal(o.terminal)
	return report.Style{
		Color:   o.color == "always" || (o.color == "auto" && takesColor),
		Unicode: isUTF8 && os.Getenv("TERM") != "dumb",
		Verbose: o.verbose,
		Width:   width,
	}
}

// document is anything that can be written in the formats.
type document interface {
	Write(io.Writer, report.Format, report.Style) error
}

// write shows one document and saves another.
func (o *output) write(shown, saved document) error {
	var failures []error
	for _, path := range o.files {
		if err := save(saved, path); err != nil {
			failures = append(failures, fmt.Errorf("cannot write %s: %w", path, err))
		}
	}
	err := shown.Write(o.terminal, o.format, o.style())
	if !errors.Is(err, syscall.EPIPE) { // a reader such as head may stop early
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// save writes a file whole or not at all. A symbolic link to it stays one.
func save(d document, path string) error {
	format, err := report.FormatOf(path)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	if err := d.Write(&data, format, report.Style{Verbose: true}); err != nil {
		return err
	}
	path = host.Root("").Real(path)
	return renameio.WriteFile(path, data.Bytes(), 0o666,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
}

// publish redacts a report and writes it wherever it is wanted.
func (o *output) publish(r *report.Report, id host.Identity) error {
	shown, saved := r, r
	if !o.noRedact {
		id = withPosition(id, r)
		rules := diagnose.Doctor{Vendors: vendors.All}.Rules()
		redacted := redact.Report(r, id, rules)
		shown = redact.Runnable(redacted, r, id, rules)
		saved = redact.Work(redacted)
	}
	if o.format != report.Text { // the other formats get passed on, as files do
		shown = saved
	}
	err := o.write(shown, saved)
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		annotate(saved)
	}
	return err
}

// annotate uses standard error, which the runner reads too, so that standard output stays whole.
func annotate(r *report.Report) {
	fmt.Fprint(os.Stderr, r.Annotations())
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return
	}
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		err = errors.Join(r.Write(summary, report.Markdown, report.Style{}), summary.Close())
	}
	if err != nil {
		printError(fmt.Errorf("no step summary: %w", err))
	}
}

// statusOf turns a verdict into the exit status, which is the same in every format.
func statusOf(r *report.Report, err error) error {
	if err == nil && !r.Verdict.OK {
		return exitStatus(exitFindings)
	}
	return err
}
