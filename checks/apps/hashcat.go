package apps

// Hashcat recovers passwords.
var Hashcat = &App{
	Name:        "hashcat",
	KernelCache: []string{"$XDG_CACHE_HOME/hashcat/kernels/*.kernel", "$HOME/.hashcat/kernels/*.kernel"},
}
