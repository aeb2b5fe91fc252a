package position

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"cldoctor/probe/host"
)

// Patterns for the keys of a service's settings.
var (
	// surroundings say who the service is and what it is given. They are copied, and stay out of the report.
	surroundings = strings.Fields(`User Group SupplementaryGroups DynamicUser Environment EnvironmentFile PassEnvironment
		UnsetEnvironment WorkingDirectory RootDirectory RootImage MountAPIVFS StateDirectory* CacheDirectory*
		LogsDirectory* ReadWritePaths ExecPaths BindPaths BindReadOnlyPaths AmbientCapabilities UMask Slice
		SystemCallErrorNumber`)
	// confinements take something away.
	confinements = strings.Fields(`Private* Protect* Restrict* ProcSubset Device* ReadOnlyPaths InaccessiblePaths
		NoExecPaths TemporaryFileSystem NoNewPrivileges CapabilityBoundingSet MemoryDenyWriteExecute
		LockPersonality SystemCallFilter SystemCallArchitectures Limit* MemoryMax TasksMax AppArmorProfile SELinuxContext`)
	// immaterial are about a service's life, or its share of the machine. A copy of RuntimeDirectory would remove it.
	immaterial = strings.Fields(`Exec* Type Restart* Timeout* Kill* Send* Standard* Syslog* Log* Nice IO* CPU* OOM* PIDFile
		*ExitStatus Remain* Guess* Notify* Watchdog* BusName RuntimeDirectory* ConfigurationDirectory* *Accounting
		StartLimit* RemoveIPC IgnoreSIGPIPE Delegate PermissionsStartOnly`)
)

// unit is a system service as systemd has loaded it.
type unit struct {
	// keys are those that its files set. values has every property, with defaults and with specifiers resolved.
	keys   []string
	values map[string][]string
}

var unitName = regexp.MustCompile(`^[\w:.@\\][\w:.@\\-]*$`)

func systemctl(ctx context.Context, verb, name string) (string, error) {
	output, err := exec.CommandContext(ctx, "systemctl", "--no-pager", "--all", verb, name).Output()
	if failure, ran := errors.AsType[*exec.ExitError](err); ran {
		err = fmt.Errorf("systemctl %s: %s", verb, strings.TrimSpace(string(failure.Stderr)))
	}
	return string(output), err
}

func loadUnit(ctx context.Context, name string) (*unit, error) {
	if !unitName.MatchString(name) {
		return nil, fmt.Errorf("%q is no unit's name", name)
	}
	if !host.Root("").Stat("/run/systemd/system").Exists() {
		return nil, errors.New("systemd does not run this machine; use --pid or --user")
	}
	properties, err := systemctl(ctx, "show", name)
	if err != nil {
		return nil, err
	}
	u := &unit{values: map[string][]string{}}
	for line := range strings.Lines(properties) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		u.values[key] = append(u.values[key], value)
	}
	if state := u.value("LoadState"); state != "loaded" || !strings.HasSuffix(u.value("Id"), ".service") {
		return nil, fmt.Errorf("%s is no service of the system (it is %s); for a user's own, use --pid", u.value("Id"), state)
	}
	files, err := systemctl(ctx, "cat", name)
	u.keys = serviceKeys(files)
	return u, err
}

// serviceKeys lists the keys in the [Service] sections of unit files.
func serviceKeys(files string) (keys []string) {
	section := ""
	for line := range strings.Lines(strings.ReplaceAll(files, "\\\n", " ")) {
		key, _, isSetting := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		switch {
		case strings.HasPrefix(key, "["):
			section = key
		case section == "[Service]" && isSetting && !host.Matches(key, "#*", ";*") && !strings.Contains(key, "/"):
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (u *unit) value(key string) string { return strings.Join(u.values[key], " ") }

// assignments spells a key's values as a unit file does.
func (u *unit) assignments(key string) (all []string) {
	values := u.values[key]
	switch {
	case key == "EnvironmentFile":
		for _, file := range u.values["EnvironmentFiles"] {
			path, _, _ := strings.Cut(file, " (ignore_errors=")
			values = append(values, "-"+path)
		}
	case key == "CapabilityBoundingSet": // the one list that means something when it is empty
		return []string{key + "=" + u.value(key)}
	case key == "WorkingDirectory":
		values = []string{"-" + strings.TrimLeft(u.value(key), "!-")}
	case strings.HasPrefix(key, "Limit"):
		values = []string{u.value(key+"Soft") + ":" + u.value(key)}
	}
	for _, value := range values {
		if value != "" && value != "~" && value != "-" {
			all = append(all, key+"="+value)
		}
	}
	return all
}

// confinement lists the settings that take something away.
func (u *unit) confinement() (settings []string) {
	for _, key := range u.keys {
		if host.Matches(key, confinements...) && !slices.Contains([]string{"no", "auto"}, u.value(key)) {
			settings = append(settings, u.assignments(key)...)
		}
	}
	const longest = 120 // systemd spells out a group of system calls
	for i, setting := range settings {
		if len(setting) > longest {
			settings[i] = strings.ToValidUTF8(setting[:longest], "") + "..."
		}
	}
	return settings
}

// sparingVisitor has a filter refuse the calls that only cldoctor makes, where it would kill for them.
func sparingVisitor(filter string) []string {
	own := []string{"ptrace", "syslog"}
	list, denies := strings.CutPrefix(filter, "~")
	calls := slices.DeleteFunc(strings.Fields(list), func(call string) bool { return slices.Contains(own, call) })
	refused := "SystemCallFilter=~" + strings.Join(own, ":EPERM ") + ":EPERM"
	if denies {
		return []string{refused + " " + strings.Join(calls, " ")}
	}
	return []string{"SystemCallFilter=" + strings.Join(calls, " "), refused}
}

// underUnit has systemd start the visitor as a transient service with a unit's settings. The unit itself is
// left alone, and need not run.
func underUnit(ctx context.Context, name string, without []string) (*route, error) {
	u, err := loadUnit(ctx, name)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() != 0 {
		return nil, ErrNeedsRoot
	}
	if isRoot := slices.Contains([]string{"", "root", "0"}, u.value("User")); isRoot && len(without) > 0 {
		return nil, errors.New("only its settings keep this service from having all of root's rights")
	}
	r := &route{}
	r.position.Unit, r.position.Settings = u.value("Id"), u.confinement()
	r.position.NoNewPrivileges = u.value("NoNewPrivileges") == "yes"

	keys := u.keys
	if u.value("DynamicUser") == "yes" { // under another name it would get another number, and take over the unit's folders
		keys = append(keys, "User", "Group")
	}
	arguments := []string{"--quiet", "--pipe", "--wait", "--collect", "--description=cldoctor"}
	for _, key := range keys {
		switch {
		case slices.Contains(without, key):
		case host.Matches(key, surroundings...) || host.Matches(key, confinements...):
			assignments := u.assignments(key)
			if key == "SystemCallFilter" && assignments != nil {
				assignments = sparingVisitor(u.value(key))
			}
			for _, assignment := range assignments {
				arguments = append(arguments, "--property="+assignment)
			}
		case !host.Matches(key, immaterial...):
			r.position.LeftOut = append(r.position.LeftOut, "the unit's "+key+"=")
		}
	}
	r.command = exec.Command("systemd-run", append(arguments, visitorFile, Command)...)
	return r, nil
}
