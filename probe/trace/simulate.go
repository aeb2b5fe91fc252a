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

	"golang.org/x/sys/unix"
)

// Simulation is Oclgrind's complaints, one for each source line.
type Simulation struct {
	// Missing means that Oclgrind is not installed, so nothing was run.
	Missing bool        `json:"missing,omitempty"`
	Lines   []Complaint `json:"lines,omitempty"`
	// Capped means that Oclgrind stopped reporting, so the counts are too low.
	Capped bool `json:"capped,omitempty"`
}

// Complaint is all that was wrong at one source line.
type Complaint struct {
	Kernel string `json:"kernel,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Text   string `json:"text,omitempty"`
	// Message is the first complaint, in Oclgrind's words.
	Message   string `json:"message"`
	WorkItems int    `json:"work_items"`

	Reads  int `json:"invalid_reads,omitempty"`
	Writes int `json:"invalid_writes,omitempty"`
	// From and To are the lowest and past the highest bad byte, counted from
	// the start of the buffer. They are negative before it.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`
	// Lanes is the width of the vector that is accessed, or 0.
	Lanes int `json:"lanes,omitempty"`

	items map[string]struct{}
}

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
func simulate(env map[string]string, folder string) (finish func() *Simulation, err error) {
	path := filepath.Join(folder, "oclgrind.log")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	fifo, err := os.OpenFile(path, os.O_RDWR, 0) // so that it outlasts each process that writes to it
	if err != nil {
		return nil, err
	}
	env["CLDOCTOR_SIMULATE"], env["OCLGRIND_LOG"], env["OCLGRIND_MAX_ERRORS"] = "1", path, fmt.Sprint(mostComplaints)
	result := make(chan *Simulation)
	go func() { result <- ReadSimulation(fifo) }()
	return func() *Simulation {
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
func ReadSimulation(log io.Reader) *Simulation {
	simulation := &Simulation{}
	index := map[string]int{}
	var c Complaint
	var item string
	flush := func() {
		if c.Message == "" {
			return
		}
		place := fmt.Sprint(c.Kernel, " ", c.File, ":", c.Line)
		if _, seen := index[place]; !seen {
			c.items, index[place] = map[string]struct{}{}, len(simulation.Lines)
			simulation.Lines = append(simulation.Lines, c)
		}
		simulation.Lines[index[place]].add(c.Message, item)
		c, item = Complaint{}, ""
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

func (c *Complaint) add(message, item string) {
	if _, seen := c.items[item]; !seen {
		c.items[strings.Clone(item)] = struct{}{}
		c.WorkItems++
	}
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
