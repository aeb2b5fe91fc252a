package position

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
)

var flatpakID = regexp.MustCompile(`^[A-Za-z_][\w-]*(\.[\w-]+){2,}$`)

// inFlatpak has flatpak set up an application's sandbox, and start the visitor in place of the application.
func inFlatpak(id string) (*route, error) {
	if !flatpakID.MatchString(id) {
		return nil, fmt.Errorf("%q is no application's ID; flatpak list --app shows them", id)
	}
	r := &route{command: exec.Command("flatpak", "run", "--command="+visitorFile, id, Command)}
	if r.command.Err != nil {
		return nil, errors.New("flatpak is not installed")
	}
	r.position.Flatpak, r.position.NoNewPrivileges = id, true

	// Installations and permissions belong to a user, and under sudo that is the one who called it.
	if caller := os.Getenv("SUDO_USER"); caller != "" && os.Geteuid() == 0 {
		account, credential, err := lookUp(caller)
		if err != nil {
			return nil, err
		}
		r.command.Env = loginEnvironment(account)
		r.command.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	}
	return r, nil
}
