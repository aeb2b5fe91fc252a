package apps

// FFmpeg has filters that run on OpenCL.
var FFmpeg = &App{Name: "ffmpeg", Snaps: []string{"ffmpeg"}}

// Jellyfin is the media server, which maps tones with its own ffmpeg.
var Jellyfin = &App{
	Name:     "Jellyfin",
	Units:    []string{"jellyfin.service"},
	Flatpaks: []string{"org.jellyfin.JellyfinServer"},
}
