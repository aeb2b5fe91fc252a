package apps

// BOINC is the client for volunteer computing.
var BOINC = &App{
	Name:     "BOINC",
	Units:    []string{"boinc-client.service"},
	Flatpaks: []string{"edu.berkeley.BOINC"},
}
