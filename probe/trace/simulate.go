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
	env["CLDOCTOR_SIMULATE"] = "1"
	env["OCLGRIND_LOG"] = path
	env["OCLGRIND_MAX_ERRORS"] = fmt.Sprint(mostComplaints)
	if _, chosen := os.LookupEnv("OCLGRIND_DATA_RACES"); !chosen { // it takes some 50 times the buffers' memory
		env["OCLGRIND_DATA_RACES"] = "1"
	}
	result := make(chan *facts.Simulation)
	go func() { result <- ReadSimulation(fifo) }()
	return func() *facts.Simulation {
		defer fifo.Close()
		_, _ = fifo.WriteString("\n" + endOfLog + "\n") // we hold both ends
		return <-result
	}, nil
}

// endOfLog is a line that stops the reader, which never sees the end of a FIFO that we hold open.
const endOfLog = "\x00"

var (
	invalidAccess = regexp.MustCompile(`^Invalid (read|write) of size (\d+) at (\w+) memory address 0x([0-9a-f]+)`)
	vectorAccess  = regexp.MustCompile(`\b(?:load|store) <(\d+) x `)
	sourcePlace   = regexp.MustCompile(`^At line (\d+)(?: \(column \d+\))? of (.*):$`)
)

// ReadSimulation summarises Oclgrind's log: paragraphs of a message and indented details.
func ReadSimulation(log io.Reader) *facts.Simulation {
	simulation := &facts.Simulation{}
	type itemAt struct{ place, item string }
	index := map[string]int{} // of each place in simulation.Lines
	counted := map[itemAt]bool{}
	var c facts.Complaint
	var item, group, rivalGroup string
	flush := func() {
		if c.Message == "" {
			return
		}
		c.Fenceless = c.IsRace() && c.Line != c.Rival && group == rivalGroup && strings.Contains(c.Message, "global memory")
		place := placeOf(c)
		if _, seen := index[place]; !seen {
			index[place] = len(simulation.Lines)
			simulation.Lines = append(simulation.Lines, c)
		}
		line := &simulation.Lines[index[place]]
		if !counted[itemAt{place, item}] {
			counted[itemAt{place, strings.Clone(item)}] = true
			line.WorkItems++
		}
		line.Fenceless = line.Fenceless && c.Fenceless
		addAccess(line, c.Message)
		c, item = facts.Complaint{}, ""
	}
	wantText := false // the next line quotes the source
	reader := bufio.NewReader(log)
	for {
		raw, err := reader.ReadString('\n')
		line := strings.TrimSpace(strings.ToValidUTF8(raw, "\uFFFD"))
		key, value, _ := strings.Cut(line, ": ")
		switch {
		case line == endOfLog || (err != nil && line == ""):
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
		case key == "Entity", key == "First entity":
			item, _, _ = strings.Cut(strings.TrimSpace(value), " ")
			_, group, _ = strings.Cut(value, "Group")
		case key == "Second entity":
			_, rivalGroup, _ = strings.Cut(value, "Group")
		case strings.Contains(line, " x "):
			if match := vectorAccess.FindStringSubmatch(line); match != nil {
				c.Lanes, _ = strconv.Atoi(match[1])
			}
		case strings.HasPrefix(line, "At line"):
			switch match := sourcePlace.FindStringSubmatch(line); {
			case match == nil:
			case c.Line != 0 && c.IsRace():
				c.Rival, _ = strconv.Atoi(match[1])
			case c.Line == 0:
				c.Line, _ = strconv.Atoi(match[1])
				c.File, wantText = strings.TrimPrefix(match[2], "input.cl"), true
			}
		}
	}
}

// placeOf keeps a line's races apart from its other faults. A race between two lines is found from either side.
func placeOf(c facts.Complaint) string {
	if c.IsRace() {
		return fmt.Sprint(c.Kernel, " ", c.File, ":", min(c.Line, c.Rival), ":", max(c.Line, c.Rival))
	}
	return fmt.Sprint(c.Kernel, " ", c.File, ":", c.Line)
}

// addAccess counts an invalid read or write, and widens the complaint's range of bytes to cover it.
func addAccess(c *facts.Complaint, message string) {
	match := invalidAccess.FindStringSubmatch(message)
	if match == nil {
		return
	}
	direction, addressSpace := match[1], match[3]
	size, _ := strconv.ParseInt(match[2], 10, 64)
	address, _ := strconv.ParseUint(match[4], 16, 64)
	// The top quarter of the bits numbers the buffer, or the top half a private array; the rest is a signed offset.
	unused := 64 - strconv.IntSize*3/4
	if addressSpace == "private" {
		unused = 64 - strconv.IntSize/2
	}
	offset := int64(address<<unused) >> unused // extends the sign
	if c.Reads+c.Writes == 0 {
		c.From, c.To = offset, offset
	}
	c.From, c.To = min(c.From, offset), max(c.To, offset+size)
	if direction == "read" {
		c.Reads++
	} else {
		c.Writes++
	}
}
