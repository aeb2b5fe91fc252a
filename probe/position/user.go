package position

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"cldoctor/probe/host"
)

// asUser goes to a user as a new login has them, before any script of theirs has run.
func asUser(name string) (*route, error) {
	account, credential, err := lookUp(name)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() != 0 {
		return nil, ErrNeedsRoot
	}
	r := &route{command: exec.Command(visitorFile, Command), env: loginEnvironment(account)}
	r.command.Env = []string{}
	r.command.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	r.position.LeftOut = []string{"what a login adds: the user's profile, PAM's limits and a desktop's access to devices"}
	return r, nil
}

// lookUp finds an account by its name or number.
func lookUp(name string) (*user.User, *syscall.Credential, error) {
	account, err := user.Lookup(name)
	if _, notNumber := strconv.ParseUint(name, 10, 32); err != nil && notNumber == nil {
		account, err = user.LookupId(name)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("there is no user %q", name)
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, nil, err
	}
	return account, &syscall.Credential{Uid: id(account.Uid), Gid: id(account.Gid), Groups: ids(groups)}, nil
}

// id reads a number that the system has written.
func id(text string) uint32 {
	number, _ := strconv.ParseUint(text, 10, 32)
	return uint32(number)
}

func ids(texts []string) (numbers []uint32) {
	for _, text := range texts {
		numbers = append(numbers, id(text))
	}
	return numbers
}

func loginEnvironment(account *user.User) []string {
	env := []string{"HOME=" + account.HomeDir, "USER=" + account.Username, "LOGNAME=" + account.Username}
	if folder := "/run/user/" + account.Uid; host.Root("").Stat(folder).Exists() {
		env = append(env, "XDG_RUNTIME_DIR="+folder)
	}
	all := map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin"}
	for line := range strings.Lines(host.Root("").Line("/etc/environment")) {
		name, value, isSetting := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if isSetting && !strings.HasPrefix(name, "#") {
			all[name] = strings.Trim(value, `"'`)
		}
	}
	for name, value := range all {
		env = append(env, name+"="+value)
	}
	return env
}
