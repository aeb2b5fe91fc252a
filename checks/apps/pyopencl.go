package apps

// PyOpenCL is Python's binding.
var PyOpenCL = &App{
	Name:        "PyOpenCL",
	KernelCache: []string{"$XDG_CACHE_HOME/pyopencl/pyopencl-compiler-cache-*/*/binary"},
}
