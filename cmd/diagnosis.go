package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cldoctor/checks"
	"cldoctor/checks/diagnose"
	"cldoctor/probe/host"
	"cldoctor/report"
	"cldoctor/vendors"
)

// diagnosis is what the commands that look at this machine share.
type diagnosis struct {
	output
	request checks.Request
	timeout timeout

	mutex       sync.Mutex
	progressing bool
}

func (d *diagnosis) addFlags(command *cobra.Command) {
	d.output.addFlags(command)
	d.request = checks.Request{Command: checks.Command(command.Name()), FailOn: checks.Error}
	command.Flags().Var(&d.timeout, "timeout", "limit for each OpenCL call, such as 30s")
	if d.request.Command != checks.RunCommand {
		command.Flags().StringVar((*string)(&d.request.Device), "device", "", "only this `DEVICE`: P:D, a type, or part of a name")
	}
}

func (d *diagnosis) doctor() diagnose.Doctor {
	return diagnose.Doctor{Vendors: vendors.All, Timeout: time.Duration(d.timeout), Progress: d.progress}
}

const clearLine = "\r\x1b[K"

func (d *diagnosis) progress(subject, step string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if filepath.IsAbs(subject) {
		subject = filepath.Base(subject)
	}
	line := []rune(report.Plain(subject + ": " + step))
	if d.verbose {
		fmt.Fprintln(os.Stderr, string(line))
	} else if width, _, _ := term.GetSize(int(os.Stderr.Fd())); isTerminal(os.Stderr) {
		d.progressing = true
		fmt.Fprint(os.Stderr, clearLine+string(line[:min(len(line), max(width-1, 60))]))
	}
}

// report ends the progress line and publishes a result.
func (d *diagnosis) report(result *checks.Result, err error) (*report.Report, error) {
	if d.progressing {
		fmt.Fprint(os.Stderr, clearLine)
	}
	if err != nil {
		return nil, err
	}
	r := report.New(result, versionText())
	return r, d.publish(r, host.Identify())
}

func (d *diagnosis) finish(result *checks.Result, err error) error {
	return statusOf(d.report(result, err))
}
