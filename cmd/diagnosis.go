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

	mutex         sync.Mutex
	progressShown bool
}

func (d *diagnosis) addFlags(command *cobra.Command) {
	d.output.addFlags(command)
	d.request = checks.Request{Command: checks.Command(command.Name()), FailOn: checks.Error}
	command.Flags().Var(&d.timeout, "timeout", "limit for each OpenCL call, such as 30s")
	if d.request.Command != checks.RunCommand {
		device := (*string)(&d.request.Device)
		command.Flags().StringVar(device, "device", "", "only this `DEVICE`: P:D, a type, or part of a name")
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
	} else if isTerminal(os.Stderr) {
		const leastColumns = 60 // for a terminal that reports no width
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		columns := max(width-1, leastColumns)
		d.progressShown = true
		fmt.Fprint(os.Stderr, clearLine+string(line[:min(len(line), columns)]))
	}
}

// report ends the progress line and publishes a result.
func (d *diagnosis) report(result *checks.Result, err error) (*report.Report, error) {
	if d.progressShown {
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
