package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// fixtures holds the real binary, the stand-in drivers and the test programs.
var fixtures = os.Getenv("CLDOCTOR_TEST_FIXTURES")

// TestMain builds the fixtures, and then starts the tests again as root in a
// mount namespace of their own, which the simulated machines need.
func TestMain(m *testing.M) {
	if fixtures != "" {
		// This fails in a chroot, whose mounts stay below it anyway.
		_ = syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, "")
		os.Exit(m.Run())
	}
	if reason := whyNotHere(); reason != "" {
		if os.Getenv("CLDOCTOR_TEST_ALL") != "" {
			fmt.Fprintln(os.Stderr, "The end-to-end tests cannot run:", reason)
			os.Exit(1)
		}
		skipped = reason
		os.Exit(m.Run())
	}
	if err := buildAndRun(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// skipped is why the end-to-end tests are left out, if they are.
var skipped string

// whyNotHere is what the end-to-end tests lack. Only `make test`, which sets CLDOCTOR_TEST_ALL, may ask for a password.
func whyNotHere() string {
	switch {
	case glob("/usr/include/CL/cl_icd.h") == nil || glob(realDrivers["pocl"][0]) == nil:
		return "they need PoCL and the OpenCL headers"
	case os.Geteuid() != 0 && os.Getenv("CLDOCTOR_TEST_ALL") == "" && exec.Command("sudo", "-n", "true").Run() != nil:
		return "they need root, to mount their simulated machines"
	}
	return ""
}

func buildAndRun() (err error) {
	fixtures, err = os.MkdirTemp("", "fixtures-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(fixtures) }()
	if output, err := exec.Command("make", "-s", "-j2", "-C", "testdata", "OUT="+fixtures).CombinedOutput(); err != nil {
		return fmt.Errorf("building the fixtures failed; `make test` installs what they need: %w\n%s", err, output)
	}
	words := []string{
		"unshare", "--mount", "--propagation=unchanged",
		"env", "CLDOCTOR_TEST_FIXTURES=" + fixtures, "CI=" + os.Getenv("CI"),
	}
	if os.Geteuid() != 0 {
		fmt.Fprintln(os.Stderr, "The end-to-end tests use sudo, to mount their simulated machines.")
		words = append([]string{"sudo"}, words...)
	}
	tests := exec.Command(words[0], append(words[1:], os.Args...)...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

// tool is a conda environment that `make tools` installs.
func tool(name string) string {
	path, _ := filepath.Abs("../.tools/" + name)
	return path
}

// TestScripts runs each transcript on a simulated machine of its own.
// docs/architecture.md explains their commands.
func TestScripts(t *testing.T) {
	if skipped != "" {
		reason := "The end-to-end tests were skipped: " + skipped + ". `make test` runs them."
		// go test shows nothing of a package that passes, so this goes straight to the person.
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			defer terminal.Close()
			_, _ = fmt.Fprintln(terminal, reason)
		}
		t.Skip(reason)
	}
	cache := filepath.Join(fixtures, "cache") // shared, so that the battery is compiled once
	if err := os.MkdirAll(cache, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(cache) })
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/script",
		Setup: func(env *testscript.Env) error { return newMachine(env, cache) },
		Cmds:  commands(),
		Condition: func(condition string) (bool, error) {
			name, _ := strings.CutPrefix(condition, "tool:")
			_, err := os.Stat(tool(name))
			if err != nil && os.Getenv("CI") == "true" {
				return false, fmt.Errorf("CI must run every test: %w", err)
			}
			return err == nil, nil
		},
	})
}
