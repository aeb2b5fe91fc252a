package redact

import (
	"testing"

	"cldoctor/checks"
	"cldoctor/probe/host"
	"cldoctor/report"
)

func redacted(t *testing.T, user, evidence, command string) checks.Finding {
	rule := checks.Rule{ID: "mali.test"}
	r := report.New(&checks.Result{Findings: []checks.Finding{rule.Found("title").Seen(evidence).FixBy(checks.Manual(command)).Spelled()}}, "test")
	r, err := Report(r, host.Identity{User: user, Homes: []string{"/home/" + user}, Host: "box7.example.org"}, []*checks.Rule{&rule})
	if err != nil {
		t.Fatal(err)
	}
	return r.Findings[0]
}

func TestWhatIsPrivateGoes(t *testing.T) {
	for text, want := range map[string]string{
		"-I/home/zelda/a:/home/zelda /tmp/Zelda_build":  "-I$HOME/a:$HOME /tmp/$USER_build",
		"/media/link/USB /mnt/c/Users/link /media/sda1": "/media/redacted-user-1/USB /mnt/c/Users/redacted-user-1 /media/sda1",
		"/home/link/a /mnt/sd/home/link /home/zeldas":   "/home/redacted-user-1/a /mnt/sd/home/redacted-user-1 /home/redacted-user-2",
		"on box7 (box7.example.org)":                    "on $HOSTNAME ($HOSTNAME)",
		"10.0.0.7, 10.0.0.7:80, from 8.8.8.8":           "redacted-address-1, redacted-address-1:80, from redacted-address-2",
		"2001:db8::7 b8:27:eb:01:02:03 a.b@example.com": "redacted-address-2 redacted-address-1 redacted-address-3",
		"Serial\t\t: 00000000a1b2c3d4, unique_id 12345": "Serial\t\t: redacted-serial-1, unique_id redacted-serial-2",
		"MIG-8932F937-D72C-4106-C12F-20BD9FAED9F6":      "MIG-redacted-uuid-1",
	} {
		if got := redacted(t, "zelda", text, "").Evidence[0]; got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}

func TestWhatIsNotPrivateStays(t *testing.T) {
	for _, user := range []string{"pi", "mali"} {
		for _, text := range []string{
			"Raspberry Pi 3 [pi4] libmali.so /dev/mali0 arm,mali-bifrost, kernel driver mali",
			"0000:3b:00.1 V3D 7.1.10.2, 5.15.153.1-microsoft, 24.35.30872.22, 12:00:59, std::bad_alloc",
			"xclbin uuid c1087066-d39e-48c8-917a-719a3e2e28aa, interface 11112222333344445555666677778888",
			"clGetPlatformIDs@OPENCL_1.0 v3d@7ec00000 serial console",
		} {
			if got := redacted(t, user, text, "").Evidence[0]; got != text {
				t.Errorf("for %s, %q became %q", user, text, got)
			}
		}
	}
}

func TestCommandsStillRun(t *testing.T) {
	for command, want := range map[string]string{
		"sudo usermod -aG video pi":     `sudo usermod -aG video "$USER"`,
		"mv /home/pi/a '/home/pi/b c'":  `mv "$HOME"/a "$HOME"'/b c'`,
		"export A='/x y:/home/pi/lib'":  `export A='/x y:'"$HOME"'/lib'`,
		`mv $'/home/pi/a\nb' /home/pi/`: `mv "$HOME"$'/a\nb' "$HOME"/`,
	} {
		if got := redacted(t, "pi", "x", command).Remedy.Commands[0]; got != want {
			t.Errorf("%s became %s, not %s", command, got, want)
		}
	}
}
