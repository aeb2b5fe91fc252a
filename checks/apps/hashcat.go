package apps

// Hashcat recovers passwords.
var Hashcat = &App{Name: "hashcat"}
