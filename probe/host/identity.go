package host

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Identity is what would tell a report's reader whose machine this is.
type Identity struct {
	// User is whom remedies are for, and Homes are that user's folders.
	User  string
	Homes []string
	// Others are further names that this process goes by.
	Others  []string
	Host    string
	Serials []string
	Shell   Shell
}

// Shell is what $USER and $HOME expand to in the shell that the person types into. Each is "" unless that is sure.
type Shell struct {
	User, Home string
}

// Identify reads the identity of this machine and user.
func Identify() Identity {
	id := Identity{User: userName(), Serials: serials()}
	id.Host, _ = os.Hostname() // without one there is nothing to hide
	for _, variable := range []string{"USER", "LOGNAME", "SUDO_USER", "DOAS_USER"} {
		id.Others = append(id.Others, os.Getenv(variable))
	}

	accountHome := ""
	if account, err := user.Lookup(id.User); err == nil {
		accountHome = account.HomeDir
	}
	for _, home := range []string{os.Getenv("HOME"), accountHome, os.Getenv("SUDO_HOME")} {
		if filepath.IsAbs(home) {
			id.Homes = append(id.Homes, home, Root("").Real(home))
		}
	}
	if !terminalIsAnothers() {
		id.Shell = shellOf(id.User, accountHome, os.Getenv)
	}
	return id
}

// shellOf trusts a variable only if it says what the account does. Any other value may have been set for this command.
func shellOf(name, home string, getenv func(string) string) (shell Shell) {
	// These tools start one command, or a whole shell, and nothing tells which.
	if getenv("SUDO_USER") != "" || getenv("DOAS_USER") != "" || getenv("PKEXEC_UID") != "" {
		return shell
	}
	if getenv("USER") == name {
		shell.User = name
	}
	if getenv("HOME") == home {
		shell.Home = home
	}
	return shell
}

// terminalIsAnothers reports whether another user logged in on the terminal, as under su or runuser.
func terminalIsAnothers() bool {
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		var stat unix.Stat_t
		if term.IsTerminal(fd) && unix.Fstat(fd, &stat) == nil && int(stat.Uid) != os.Geteuid() {
			return true
		}
	}
	return false
}

func serials() (found []string) {
	const shortest = 6
	var live Root
	files := []string{
		live.DeviceTree() + "/serial-number",
		"/sys/class/dmi/id/product_serial",
		"/sys/class/dmi/id/board_serial",
		"/etc/machine-id",
	}
	for _, file := range files {
		// Firmware often holds a placeholder such as "Default string", or zeros.
		if serial := live.Line(file); len(serial) >= shortest && strings.ContainsAny(serial, "123456789") {
			found = append(found, serial)
		}
	}
	return found
}
