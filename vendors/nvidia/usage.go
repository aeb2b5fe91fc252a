package nvidia

import (
	"strconv"
	"strings"

	"cldoctor/checks"
	"cldoctor/probe/facts"
	"cldoctor/probe/host"
)

var computeModes = map[string]checks.Sharing{
	"Default": checks.Shared, "Exclusive_Process": checks.Exclusive, "Prohibited": checks.Prohibited,
}

// usage asks nvidia-smi, since the kernel driver has no files that tell.
func usage(m *checks.Machine, d facts.Device, u *checks.Usage) {
	cards := query(m, "--query-gpu=pci.bus_id,memory.total,memory.free,compute_mode")
	address := d.Properties.PCIAddress()
	card, found := checks.First(cards, func(row []string) bool {
		return len(cards) == 1 || (address != "" && strings.HasSuffix(strings.ToLower(row[0]), address))
	})
	if !found {
		return
	}
	bus, total, free, mode := card[0], card[1], card[2], card[3]
	u.Memory, u.Source = host.Pool{Total: mebibytes(total), Free: mebibytes(free)}, "nvidia-smi"
	u.Sharing, u.Setting = computeModes[mode], "the compute mode is "+mode
	u.Share, u.Show = checks.Manual("sudo nvidia-smi -i %s -c DEFAULT", bus), checks.Manual("nvidia-smi")

	// Tools and the users of other cards have the nodes open too, so only those that it lists count.
	u.Users = m.UsersOf(controlNode)
	for _, row := range query(m, "--query-compute-apps=gpu_bus_id,pid,used_memory") {
		if pid, err := strconv.Atoi(row[1]); err == nil && row[0] == bus {
			u.Account(pid, mebibytes(row[2]))
		}
	}
	u.Users.Processes = checks.Filter(u.Users.Processes, func(p host.Process) bool { return p.Bytes > 0 })
}

// query gives the rows that have every field that was asked for.
func query(m *checks.Machine, option string) (rows [][]string) {
	for line := range strings.Lines(m.AskTool("nvidia-smi", option, "--format=csv,noheader,nounits")) {
		if row := strings.Split(strings.TrimSpace(line), ", "); len(row) == strings.Count(option, ",")+1 {
			rows = append(rows, row)
		}
	}
	return rows
}

// mebibytes is 0 for "[N/A]".
func mebibytes(field string) uint64 {
	n, _ := strconv.ParseUint(field, 10, 64)
	return n << 20
}
