package cmd_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"

	"cldoctor/probe/xclbin/xclbintest"
)

// script is one transcript on its machine. Its methods are the transcript's commands.
type script struct {
	*testscript.TestScript
	*machine
	negated bool
}

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(script, []string){
		"install":    script.install,
		"driver":     script.driver,
		"register":   script.register,
		"write":      script.writeFile,
		"xclbin":     script.xclbin,
		"board":      script.board,
		"platform":   script.platform,
		"pci":        script.pci,
		"node":       script.node,
		"kernel-log": script.kernelLog,
		"boot":       script.boot,
		"start":      script.start,
		"login":      script.login,
		"export":     script.export,
		"unset":      script.unset,
		"limit":      script.limit,
		"uneven":     script.uneven,
		"sh":         script.shell,
		"cldoctor":   script.cldoctor,
		"status":     script.status,
		"expect":     script.expect,
		"knock-out":  script.knockOut,
		"remedy":     script.remedy,
	} {
		all[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			command(script{ts, ts.Value("machine").(*machine), negated}, args)
		}
	}
	return all
}

func (s script) unescape(text string) string {
	unquoted, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	s.Check(err)
	return unquoted
}

// write PATH TEXT, with Go's escapes.
func (s script) writeFile(args []string) { s.Check(s.write(args[0], s.unescape(args[1]))) }

// install NAME...: real drivers from the system's packages, or from .tools.
func (s script) install(names []string) {
	for _, name := range names {
		if realDrivers[name] == nil { // conda's files name their own prefix
			real, err := filepath.EvalSymlinks(tool(name))
			s.Check(err)
			upper, work := s.root+"-upper-"+name, s.root+"-work-"+name
			s.Check(errors.Join(os.MkdirAll(s.path(real), 0o755), os.Mkdir(upper, 0o755), os.Mkdir(work, 0o755)))
			s.Check(syscall.Mount("overlay", s.path(real), "overlay", 0, "lowerdir="+real+",upperdir="+upper+",workdir="+work))
			s.Setenv("PREFIX", real)
			continue
		}
		paths := glob(realDrivers[name]...)
		if len(paths) == 0 {
			s.Fatalf("%s is not installed; make test installs it", name)
		}
		s.Check(exec.Command("cp", append([]string{"-a", "--parents", "-t", s.root}, paths...)...).Run())
	}
}

// driver [-direct | -underlinked] PATH [@PROFILE | LINE]...: a stand-in driver.
func (s script) driver(args []string) {
	build := "icd"
	if name, chosen := strings.CutPrefix(args[0], "-"); chosen {
		build, args = name, args[1:]
	}
	var configuration string
	for _, line := range args[1:] {
		if profile, named := strings.CutPrefix(line, "@"); named {
			data, err := os.ReadFile("testdata/profiles/" + profile)
			s.Check(err)
			configuration += string(data)
		} else {
			configuration += s.unescape(line) + "\n"
		}
	}
	s.Check(copyFile(filepath.Join(fixtures, build+".so"), s.path(args[0])))
	s.Check(s.write(args[0]+".conf", configuration))
}

// register NAME LIBRARY
func (s script) register(args []string) {
	s.Check(s.write("/etc/OpenCL/vendors/"+args[0]+".icd", args[1]+"\n"))
}

// xclbin FILE [key=value]...
func (s script) xclbin(args []string) {
	values := map[string]string{"kernel": "square", "shell": "xilinx_u200_xdma_201830_2", "timestamp": "0"}
	for _, arg := range args[1:] {
		key, value, _ := strings.Cut(arg, "=")
		values[key] = value
	}
	timestamp, err := strconv.ParseUint(values["timestamp"], 10, 64)
	s.Check(err)
	design := xclbintest.Design{
		Format:        values["format"],
		Shell:         values["shell"],
		Kernel:        values["kernel"],
		Core:          values["core"],
		Timestamp:     timestamp,
		InterfaceUUID: values["interface"],
	}
	s.Check(s.write("/work/"+args[0], string(design.Bytes())))
}

func nulSeparated(words []string) string { return strings.Join(words, "\x00") + "\x00" }

// board MODEL COMPATIBLE...
func (s script) board(args []string) {
	s.Check(s.write("/proc/device-tree/model", args[0]+"\x00"))
	s.Check(s.write("/proc/device-tree/compatible", nulSeparated(args[1:])))
}

func (s script) bind(bus, address, driver string) {
	link := s.path("/sys/bus", bus, "devices", address, "driver")
	if old, err := os.Readlink(link); err == nil {
		s.Check(os.RemoveAll(s.path("/sys/bus", bus, "drivers", filepath.Base(old), address)))
		s.Check(os.Remove(link))
	}
	if driver != "-" {
		s.Check(os.MkdirAll(s.path("/sys/bus", bus, "drivers", driver, address), 0o755))
		s.Check(os.Symlink("../../drivers/"+driver, link))
	}
}

// platform ADDRESS DRIVER COMPATIBLE...; the driver - is none.
func (s script) platform(args []string) {
	s.Check(s.write("/sys/bus/platform/devices/"+args[0]+"/of_node/compatible", nulSeparated(args[2:])))
	s.bind("platform", args[0], args[1])
}

// pci ADDRESS VENDOR:DEVICE DRIVER [RENDER-NODE]: a display controller.
func (s script) pci(args []string) {
	folder := "/sys/bus/pci/devices/" + args[0]
	vendor, device, _ := strings.Cut(args[1], ":")
	const vgaClass = "030000"
	for name, value := range map[string]string{"vendor": vendor, "device": device, "class": vgaClass} {
		s.Check(s.write(folder+"/"+name, "0x"+value+"\n"))
	}
	s.bind("pci", args[0], args[2])
	if len(args) > 3 {
		s.Check(os.MkdirAll(s.path(folder, "drm", args[3]), 0o755))
		s.node([]string{"/dev/dri/" + args[3]})
	}
}

// node PATH [MODE GROUP]: a plain file serves, since only opening it matters.
func (s script) node(args []string) {
	args = append(args, "666", "root") // the defaults
	path, mode, group := args[0], args[1], args[2]
	s.Check(s.write(path, ""))
	s.asRoot(fmt.Sprintf("groupadd -f %s && chmod %s %s && chgrp %[1]s %[3]s", group, mode, path))
}

// kernel-log LINE...
func (s script) kernelLog(lines []string) {
	var log string
	for i, line := range lines {
		log += fmt.Sprintf("6,%d,1000,-;%s\n", i, line)
	}
	s.Check(s.write("/dev/kmsg", log))
}

func (s script) asRoot(command string) string {
	r, err := s.run(nil, "bash", "-ec", command)
	s.Check(err)
	if r.status != 0 {
		s.Fatalf("%s: exit status %d\n%s%s", command, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// login USER: creates the user if need be, and takes the groups that they have now.
func (s script) login(args []string) {
	name := args[0]
	s.asRoot("id " + name + " >/dev/null 2>&1 || useradd -m -N -g users " + name)
	var ids []uint32 // the user's, and then those of their groups
	for id := range strings.FieldsSeq(s.asRoot("id -u " + name + "; id -G " + name)) {
		n, err := strconv.ParseUint(id, 10, 32)
		s.Check(err)
		ids = append(ids, uint32(n))
	}
	s.user = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[1:]}
	s.env["USER"], s.env["HOME"] = name, strings.TrimSpace(s.asRoot("echo ~"+name))
	s.asRoot("rm -f /work/report.json /work/again.json")
}

// export NAME=VALUE...
func (s script) export(args []string) {
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		s.env[name] = value
	}
}

// unset NAME...
func (s script) unset(names []string) {
	for _, name := range names {
		delete(s.env, name)
	}
}

// limit OPTION VALUE: what ulimit is given before each later command of the user.
func (s script) limit(args []string) { s.ulimit = strings.Join(args, " ") }
