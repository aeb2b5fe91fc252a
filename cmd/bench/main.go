// Command bench times cldoctor beside the programs that it is measured against,
// and prints the ratios. docs/performance.md explains them.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"cldoctor/checks/diagnose"
	"cldoctor/vendors"
)

var piglitTests = strings.Fields(`kernel_exec get-global-id get-local-id global-offset local-memory constant-load
	global-memory vector-load-int4 scalar-arithmetic-int scalar-arithmetic-float image-read-2d`)

// vendorsFolder registers only the named drivers.
func (b *bench) vendorsFolder(names ...string) string {
	folder := must(os.MkdirTemp(b.folder, "vendors"))
	for _, name := range names {
		check(os.Symlink("/etc/OpenCL/vendors/"+name+".icd", filepath.Join(folder, name+".icd")))
	}
	return "OCL_ICD_VENDORS=" + folder
}

func (b *bench) checkCommand() {
	pocl := b.vendorsFolder("pocl")
	piglit := must(filepath.Glob("/usr/lib/*/piglit"))[0]
	var script []string
	for _, test := range piglitTests {
		script = append(script, must(filepath.Glob(fmt.Sprintf("%s/tests/cl/program/execute/%s.*", piglit, test)))[0])
	}
	loop := "for test in " + strings.Join(script, " ") + "; do " + piglit + "/bin/cl-program-tester $test; done"
	times := b.race(7,
		cold(pocl, b.app), cold(pocl, b.cldoctor, "check"), warm(pocl, b.cldoctor, "check"),
		cold(pocl, "sh", "-ec", loop))
	floor, checkCold, checkWarm, eleven := times[0], times[1], times[2], times[3]
	b.ratio("check cold / floor cold", checkCold, floor, 3)
	b.ratio("check cold / piglit cold", checkCold, eleven, 0.25)
	b.ratio("check warm / floor cold", checkWarm, floor, 1.5)
	b.limit("check, the parent's memory", b.peakMemory(warm(pocl, b.cldoctor, "check")), 30, "MB")
}

// brokenPoCL times the whole diagnosis of a fault that an experiment finds, and of one that only the watch does.
func (b *bench) brokenPoCL() {
	pocl := b.vendorsFolder("pocl")
	emptyLinker := filepath.Join(b.folder, "ld")
	check(os.WriteFile(emptyLinker, nil, 0o700))
	hide := fmt.Sprintf("mount --bind %s /usr/bin/ld && exec %s check", emptyLinker, b.cldoctor)
	times := b.race(5, cold(pocl, b.cldoctor, "check"),
		cold(pocl+" POCL_EXTRA_BUILD_FLAGS=-nonsense", b.cldoctor, "check").failing(),
		cold(pocl, "unshare", "-Urm", "sh", "-c", hide).failing())
	b.ratio("check, a bad variable / healthy", times[1], times[0], 5)
	b.ratio("check, a damaged linker / healthy", times[2], times[0], 5)
}

func (b *bench) devicesCommand() {
	env := b.vendorsFolder("pocl", "rusticl", "mesa") + " RUSTICL_ENABLE=llvmpipe"
	times := b.race(15,
		cold(env, b.cldoctor, "devices", "--all"), cold(env, "clinfo"),
		warm(env, b.cldoctor, "devices", "--all"), warm(env, "clinfo"))
	b.ratio("devices --all / clinfo, cold", times[0], times[1], 0.5)
	b.ratio("devices --all / clinfo, warm", times[2], times[3], 1.15)
}

func (b *bench) runCommand() {
	pocl := b.vendorsFolder("pocl")
	plain := func(launches string) job { return warm(pocl, b.app, "launches="+launches) }
	traced := func(launches string) job { return warm(pocl, b.cldoctor, "run", "--", b.app, "launches="+launches) }
	times := b.race(21, traced("100000"), plain("100000"))
	b.ratio("run / plain, 100,000 launches", times[0], times[1], 1.05)

	// What grows with the number of calls shows as a difference between a long loop and a short one.
	calls := func(j job) float64 { return b.systemCalls(j, len(j.words)-2) }
	added := func(measure func(job) float64) float64 {
		withCldoctor := measure(traced("100000")) - measure(traced("1000"))
		alone := measure(plain("100000")) - measure(plain("1000"))
		return withCldoctor - alone
	}
	b.limit("run, system calls added per launch", added(calls)/99000, 0.01, "")
	b.limit("run, memory added by 99,000 more launches", added(b.treeMemory), 2, "MB")
}

func (b *bench) explainCommand() {
	var messages strings.Builder
	for _, rule := range (diagnose.Doctor{Vendors: vendors.All}).Rules() {
		for _, message := range rule.Messages {
			messages.WriteString(message.Text + "\n")
		}
	}
	patterns, path := filepath.Join(b.folder, "messages"), filepath.Join(b.folder, "log")
	check(os.WriteFile(patterns, []byte(messages.String()), 0o600))
	for _, kind := range []string{"text", "one line", "binary"} {
		check(os.WriteFile(path, logOf(kind), 0o600))
		explain := warm("", b.cldoctor, "explain", "--log", path)
		times := b.race(3, explain, warm("LC_ALL=C", "grep", "-a", "-c", "-F", "-f", patterns, path))
		b.ratio("explain / grep, 200 MB of "+kind, times[0], times[1], 3)
		b.limit("explain, memory", b.peakMemory(explain), 50, "MB")
	}
}

// logOf makes 200 MB with one known message at the end.
func logOf(kind string) []byte {
	const size = 200_000_000
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("INFO DEBUG worker request finished loading batch epoch loss=0.25 device queue " +
		"kernel error retry cache /usr/lib/python3 failed OpenCL buffer of the")
	separator := byte(' ')
	if kind == "text" {
		separator = '\n'
	}
	data := make([]byte, 0, size+200)
	for len(data) < size {
		if kind == "binary" {
			data = append(data, byte(random.Uint32()))
			continue
		}
		data = fmt.Appendf(data, "2024-05-%02d 12:00:%02d", 1+random.IntN(28), random.IntN(60))
		for range 8 {
			data = append(append(data, ' '), words[random.IntN(len(words))]...)
		}
		data = append(data, separator)
	}
	return append(data, "NVRM: API mismatch: the client has the version 570.86.15\n"...)
}

func main() {
	b := newBench()
	b.checkCommand()
	b.brokenPoCL()
	b.devicesCommand()
	b.runCommand()
	b.explainCommand()
	check(os.RemoveAll(b.folder))
	if b.missed > 0 {
		log.Printf("%d goals were missed", b.missed)
	}
}
