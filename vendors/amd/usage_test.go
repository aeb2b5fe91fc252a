package amd_test

import (
	"testing"

	"cldoctor/checks/checktest"
	"cldoctor/probe/cl"
	"cldoctor/vendors"
)

func TestUsage(t *testing.T) {
	card := func(used string) func(*checktest.Fake) {
		return func(f *checktest.Fake) {
			machine(f, "6.2.0", failing("buffer", checktest.Refusal("clCreateBuffer", cl.OutOfResources, "")), gfx1030)
			f.Write("/sys/bus/pci/devices/0000:01:00.0/mem_info_vram_total", "17163091968\n")
			f.Write("/sys/bus/pci/devices/0000:01:00.0/mem_info_vram_used", used+"\n")
			f.Start(checktest.Holder{PID: 70, Name: "train", Node: "/dev/kfd"})
			f.Write("/sys/class/kfd/kfd/proc/70/vram_41235", "10737418240\n")
			const info = "drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-memory-vram:\t5242880 KiB\ndrm-memory-gtt:\t2048 KiB\n"
			f.Start(checktest.Holder{PID: 71, Name: "game", Node: "/dev/dri/renderD128", Info: info})
		}
	}
	checktest.Run(t, vendors.All, []checktest.Case{
		{
			Name: "full", Build: card("17150000000"), Want: []string{"device.memory-full"},
			Then: checktest.Mentions("device.memory-full", "70 (train) holds 10 GiB", "71 (game) holds 5.0 GiB"),
		},
		{Name: "room", Build: card("9000000000"), Want: []string{"buffer.failed"}},
	})
}
