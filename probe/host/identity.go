package host

import (
	"os"
	"os/user"
	"strings"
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
}

// Identify reads the identity of this machine and user.
func Identify() Identity {
	var live Root
	id := Identity{User: userName()}
	id.Others = []string{os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("SUDO_USER")}
	id.Host, _ = os.Hostname() // without one there is nothing to hide
	if person, err := user.Lookup(id.User); err == nil {
		id.Homes = append(id.Homes, person.HomeDir)
	}
	if home := os.Getenv("HOME"); home != "/root" || id.User == "root" {
		id.Homes = append([]string{home, live.Real(home)}, id.Homes...)
	}
	serialFiles := []string{
		live.DeviceTree() + "/serial-number",
		"/sys/class/dmi/id/product_serial", "/sys/class/dmi/id/board_serial", "/etc/machine-id",
	}
	for _, file := range serialFiles {
		// Firmware often holds a placeholder such as "Default string", or zeros.
		if serial := live.Line(file); len(serial) >= 6 && strings.ContainsAny(serial, "123456789") {
			id.Serials = append(id.Serials, serial)
		}
	}
	return id
}
