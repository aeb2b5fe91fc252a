package trace

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"cldoctor/probe/facts"

	"golang.org/x/sys/unix"
)

// mostComplaints bounds the time and memory that a wildly wrong kernel takes.
const mostComplaints = 2_000_000

// FindSimulator returns Oclgrind's runtime library, or "".
func FindSimulator() string {
	command, err := exec.LookPath("oclgrind")
	if err != nil {
		return ""
	}
	command, _ = filepath.EvalSymlinks(command)
	for _, folder := range []string{"lib/oclgrind", "lib64", "lib", "lib/*-linux-*"} {
		if found, _ := filepath.Glob(filepath.Join(command, "../..", folder, "liboclgrind-rt.so")); found != nil {
			return found[0]
		}
	}
	return ""
}

// simulate reads Oclgrind's log through a FIFO, since it can run to gigabytes.
func simulate(env map[string]string, folder string) (finish func() *facts.Simulation, err error) {
	path := filepath.Join(folder, "oclgrind.log")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	fifo, err := os.OpenFile(path, os.O_RDWR, 0) // so that it outlasts each process that writes to it
	if err != nil {
		return nil, err
	}
	env["CLDOCTOR_SIMULATE"], env["OCLGRIND_LOG"], env["OCLGRIND_MAX_ERRORS"] = "1", path, fmt.Sprint(mostComplaints)
	result := make(chan *facts.Simulation)
	go func() { result <- ReadSimulation(fifo) }()
	return func() *facts.Simulation {
		defer fifo.Close()
		_, _ = fifo.WriteString("\n" + endOfLog + "\n") // we hold both ends
		return <-result
	}, nil
}

const endOfLog = "\x00"

var (
	invalidAccess = regexp.MustCompile(`^Invalid (read|write) of size (\d+) at (\w+) memory address 0x([0-9a-f]+)`)
	vectorAccess  = regexp.MustCompile(`\b(?:load|store) <(\d+) x `)
	sourcePlace   = regexp.MustCompile(`^At line (\d+)(?: \(column \d+\))? of (.*):$`)
)

// ReadSimulation boils down Oclgrind's log: paragraphs of a message and indented details.
func ReadSimulation(log io.Reader) *facts.Simulation {
	simulation := &facts.Simulation{}
	index, items := map[string]int{}, map[[2]string]bool{}
	var c facts.Complaint
	var item string
	flush := func() {
		if c.Message == "" {
			return
		}
		place := fmt.Sprint(c.Kernel, " ", c.File, ":", c.Line)
		if _, seen := index[place]; !seen {
			index[place] = len(simulation.Lines)
			simulation.Lines = append(simulation.Lines, c)
		}
		line := &simulation.Lines[index[place]]
		if !items[[2]string{place, item}] {
			items[[2]string{place, strings.Clone(item)}] = true
			line.WorkItems++
		}
		addAccess(line, c.Message)
		c, item = facts.Complaint{}, ""
	}
	wantText := false
	for reader := bufio.NewReader(log); ; {
		raw, err := reader.ReadString('\n')
		line := strings.TrimSpace(strings.ToValidUTF8(raw, "\uFFFD"))
		switch key, value, _ := strings.Cut(line, ": "); {
		case line == endOfLog || err != nil && line == "":
			flush()
			return simulation
		case line == "":
		case strings.HasSuffix(line, "suppressing further errors"):
			simulation.Capped = true
		case raw[0] != '\t' && raw[0] != ' ':
			flush()
			c.Message, wantText = line, false
		case wantText:
			c.Text, wantText = line, false
		case key == "Kernel":
			c.Kernel = strings.TrimSpace(value)
		case key == "Entity":
			item, _, _ = strings.Cut(value, " ")
		case strings.Contains(line, " x "):
			if match := vectorAccess.FindStringSubmatch(line); match != nil {
				c.Lanes, _ = strconv.Atoi(match[1])
			}
		case strings.HasPrefix(line, "At line") && c.Line == 0:
			if match := sourcePlace.FindStringSubmatch(line); match != nil {
				c.Line, _ = strconv.Atoi(match[1])
				c.File, wantText = strings.TrimPrefix(match[2], "input.cl"), true
			}
		}
	}
}

func addAccess(c *facts.Complaint, message string) {
	match := invalidAccess.FindStringSubmatch(message)
	if match == nil {
		return
	}
	size, _ := strconv.ParseInt(match[2], 10, 64)
	address, _ := strconv.ParseUint(match[4], 16, 64)
	// The top quarter of the bits numbers the buffer, or the top half a private array; the rest is a signed offset.
	unused := 64 - strconv.IntSize*3/4
	if match[3] == "private" {
		unused = 64 - strconv.IntSize/2
	}
	offset := int64(address<<unused) >> unused
	if c.Reads+c.Writes == 0 {
		c.From, c.To = offset, offset
	}
	c.From, c.To = min(c.From, offset), max(c.To, offset+size)
	if match[1] == "read" {
		c.Reads++
	} else {
		c.Writes++
	}
}
