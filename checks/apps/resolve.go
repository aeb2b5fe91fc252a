package apps

// Resolve is the video editor.
var Resolve = &App{Name: "DaVinci Resolve"}
