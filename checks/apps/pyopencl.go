package apps

// PyOpenCL is Python's binding.
var PyOpenCL = &App{Name: "PyOpenCL"}
