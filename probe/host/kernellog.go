package host

import (
	"strings"

	"golang.org/x/sys/unix"
)

// KernelLog returns the kernel's messages, or none if this user may not read them.
func KernelLog() []string {
	fd, err := unix.Open("/dev/kmsg", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	const mostBytes = 32 << 20 // a driver that floods the log never lets it end
	var records strings.Builder
	buffer := make([]byte, 8192)
	for records.Len() < mostBytes {
		n, err := unix.Read(fd, buffer)
		if err == unix.EPIPE { // a record was overwritten
			continue
		}
		if n <= 0 {
			break
		}
		records.Write(buffer[:n])
	}
	var messages []string
	for record := range strings.Lines(records.String()) {
		if _, message, ok := strings.Cut(record, ";"); ok && !strings.HasPrefix(record, " ") {
			messages = append(messages, strings.ReplaceAll(Trim(message), `\x0a`, "\n"))
		}
	}
	return messages
}
