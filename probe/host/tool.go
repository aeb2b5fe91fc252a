package host

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// AskTool runs a vendor's own query tool from env's PATH, and gives what it
// printed. That is "" if it fails, or if another user could have put it there.
func AskTool(ctx context.Context, env map[string]string, command []string) string {
	const mostBytes = 16 << 10
	folders := filepath.SplitList(env["PATH"] + ":/usr/bin")
	i := slices.IndexFunc(folders, func(folder string) bool { return Trusted(filepath.Join(folder, command[0])) })
	if i < 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	tool := exec.CommandContext(ctx, filepath.Join(folders[i], command[0]), command[1:]...)
	tool.Env = []string{"LC_ALL=C", "LD_LIBRARY_PATH=" + env["LD_LIBRARY_PATH"]}
	answer := make(chan []byte, 1)
	go func() {
		output, err := tool.Output()
		if err != nil {
			output = nil
		}
		answer <- output
	}()
	select {
	case output := <-answer:
		return Trim(string(output[:min(len(output), mostBytes)]))
	case <-ctx.Done(): // on a wedged GPU it cannot even be killed
		return ""
	}
}
