package intel

import (
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

var otherBoard = rules.Add(checks.Rule{
	ID: "intel.fpga-other-board", Severity: checks.Error,
	Summary: "the aocx was built for another board",
	Why:     "The runtime takes only a file that names the board, or the variant of its BSP, that the FPGA is set up as.",
	Advice: "Compile it with this board's BSP, or choose the device that it is for. " +
		"For another variant of the same board, `aocl initialize` changes over.",
	Codes:    []cl.Status{cl.InvalidBinary},
	Messages: []checks.Message{checks.Sure("This binary targets the BSP variant")},
})

func explainOtherBoard(_ *checks.Machine, failure facts.Failure, _ facts.Device) (f checks.Finding, explained bool) {
	if failure.Binary == nil || failure.Binary.Board == "" {
		return f, false
	}
	board, _, _ := strings.Cut(failure.Device, " : ") // a description follows
	f = otherBoard.Found("the aocx was built for %s, and the device is %s", failure.Binary.Board, board)
	if loaded := failure.History.Binary; loaded != nil && loaded.File != "" {
		f = f.Seen("the program read it from " + loaded.File)
	}
	return f, strings.TrimSpace(board) != failure.Binary.Board
}
