package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type bench struct {
	folder, cldoctor, app string
	missed                int
}

func newBench() *bench {
	folder := must(os.MkdirTemp("", "bench"))
	b := &bench{folder: folder, cldoctor: folder + "/cldoctor", app: folder + "/app"}
	check(exec.Command("make", "-C", "cmd/testdata", "OUT="+folder, b.cldoctor, b.app).Run())
	return b
}

// job is a command with variables. A cold one gets an empty cache each time.
type job struct {
	env    string
	words  []string
	cold   bool
	status int
}

func cold(env string, words ...string) job { return job{env: env, words: words, cold: true} }
func warm(env string, words ...string) job { return job{env: env, words: words} }

// failing is a job that must find a fault.
func (j job) failing() job {
	j.status = 1
	return j
}

func (b *bench) command(j job) *exec.Cmd {
	cache := filepath.Join(b.folder, "warm")
	if j.cold {
		cache = must(os.MkdirTemp(b.folder, "cold"))
	}
	cmd := exec.Command(j.words[0], j.words[1:]...)
	cmd.Env = append(append(os.Environ(), strings.Fields(j.env)...), "XDG_CACHE_HOME="+cache)
	cmd.Stdout = &strings.Builder{} // grep stops early when it writes to /dev/null
	return cmd
}

func (b *bench) run(j job) *exec.Cmd {
	cmd := b.command(j)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != j.status {
		log.Fatalf("%s: %v\n%s", cmd, err, cmd.Stdout)
	}
	return cmd
}

// race runs the jobs in turn, once to warm up and then so many rounds, and gives each one's median.
func (b *bench) race(rounds int, jobs ...job) []time.Duration {
	times := make([][]time.Duration, len(jobs))
	for range 1 + rounds {
		for i, j := range jobs {
			start := time.Now()
			b.run(j)
			times[i] = append(times[i], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(jobs))
	for i := range jobs {
		medians[i] = slices.Sorted(slices.Values(times[i][1:]))[rounds/2]
	}
	return medians
}

// peakMemory is the most that the process itself holds, without its children, in MB.
func (b *bench) peakMemory(j job) (peak float64) {
	cmd := b.command(j)
	check(cmd.Start())
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, field, alive := strings.Cut(string(status), "VmHWM:")
		if !alive {
			check(cmd.Wait())
			return peak * 1024 / 1e6
		}
		must(fmt.Sscan(field, &peak))
		time.Sleep(200 * time.Microsecond)
	}
}

// treeMemory is the most that the process or any child holds, in MB.
func (b *bench) treeMemory(j job) float64 {
	return float64(b.run(j).ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// systemCalls counts those of the main thread of the program at words[at], less the driver's waits.
func (b *bench) systemCalls(j job, at int) float64 {
	trace := filepath.Join(b.folder, "strace")
	j.words = slices.Insert(slices.Clone(j.words), at, "strace", "-o", trace, "-e", "trace=!futex,brk,sched_yield")
	b.run(j)
	return float64(strings.Count(string(must(os.ReadFile(trace))), "\n"))
}

func (b *bench) verdict(met bool) string {
	if met {
		return "met"
	}
	b.missed++
	return "MISSED"
}

func (b *bench) ratio(name string, ours, theirs time.Duration, goal float64) {
	ratio := ours.Seconds() / theirs.Seconds()
	fmt.Printf("%-44s %6.2f    goal %-5g %-6s (%.3f s / %.3f s)\n",
		name, ratio, goal, b.verdict(ratio <= goal), ours.Seconds(), theirs.Seconds())
}

func (b *bench) limit(name string, value, goal float64, unit string) {
	fmt.Printf("%-44s %6.2f %-2s goal %-5g %s\n", name, value, unit, goal, b.verdict(value <= goal))
}
