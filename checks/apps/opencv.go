package apps

// OpenCV is the library for computer vision.
var OpenCV = &App{
	Name:        "OpenCV",
	KernelCache: []string{"$XDG_CACHE_HOME/opencv/*/opencl_cache/*/*.bin", "$OPENCV_OPENCL_CACHE_DIR/*/*.bin"},
}
