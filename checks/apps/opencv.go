package apps

// OpenCV is the library for computer vision.
var OpenCV = &App{Name: "OpenCV"}
