package host

import (
	"slices"
	"testing"
)

func TestOnlyTheAccountsOwnVariablesAreSure(t *testing.T) {
	for want, env := range map[Shell]map[string]string{
		{User: "ada", Home: "/home/ada"}: {"USER": "ada", "HOME": "/home/ada"},
		{User: "ada"}:                    {"USER": "ada", "HOME": "/tmp/sandbox"},
		{Home: "/home/ada"}:              {"HOME": "/home/ada"},
		{}:                               {"USER": "ada", "HOME": "/home/ada", "SUDO_USER": "max"},
	} {
		if got := shellOf("ada", "/home/ada", func(name string) string { return env[name] }); got != want {
			t.Errorf("%v gives %+v, want %+v", env, got, want)
		}
	}
}

func TestTheWorkingFolderIsNoHome(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("HOME", "")
	if id := Identify(); id.Shell.Home != "" || slices.Contains(id.Homes, Root("").Real(folder)) {
		t.Errorf("with no HOME: %+v", id)
	}
}
