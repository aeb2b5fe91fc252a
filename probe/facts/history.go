package facts

// History is what a process had done before a failure, and what there was besides what it asked for.
type History struct {
	// Mistakes are those that it had made, the latest first.
	Mistakes []Mistake `json:"mistakes,omitempty"`
	// Binary is the one that the call loaded, or that its program was loaded from.
	Binary *LoadedBinary `json:"binary,omitempty"`
	// Loaded counts the binaries that the driver had accepted.
	Loaded uint64 `json:"binaries_loaded,omitempty"`
	// Held is set after an error that tells of a lack of memory or resources.
	Held *Holdings `json:"held,omitempty"`

	// Kernels are those that exist, after a name was refused.
	Kernels []string      `json:"kernels,omitempty"`
	Image   *RefusedImage `json:"image,omitempty"`
	// SPIRV is the version of a refused module.
	SPIRV   string  `json:"spirv,omitempty"`
	Untimed Untimed `json:"untimed,omitempty"`
}

// Mistake is something that OpenCL forbids, seen as the call was made. The driver may not have noticed.
type Mistake struct {
	Kind     MistakeKind `json:"kind"`
	Function string      `json:"function"`
	// Object is the kind of a released one, and Size is that of a buffer.
	Object string `json:"object,omitempty"`
	Size   uint64 `json:"size,omitempty"`

	Kernel   string           `json:"kernel,omitempty"`
	Argument *RefusedArgument `json:"argument,omitempty"`
	Launch   *RefusedLaunch   `json:"launch,omitempty"`
}

// MistakeKind says what a Mistake is.
type MistakeKind string

// The kinds of mistake.
const (
	// Released is an object that is passed after its last release.
	Released MistakeKind = "released"
	// ReleasedArgument is a launch after a buffer that is set as an argument was released.
	ReleasedArgument MistakeKind = "released-argument"
	// HandleAsAddress and NumberAsAddress are an argument's value that is passed in place of its address.
	HandleAsAddress MistakeKind = "handle-as-address"
	NumberAsAddress MistakeKind = "number-as-address"
	// TooMuchLocalMemory is a launch that needs more than the device has.
	TooMuchLocalMemory MistakeKind = "local-memory"
)

// LoadedBinary is what a program passed to clCreateProgramWithBinary.
type LoadedBinary struct {
	Size uint64 `json:"size"`
	// File is one that the program had opened and that holds those bytes, or "".
	File string `json:"file,omitempty"`
}

// Holdings are the objects that a process had not released, on all its devices. Some can have gone uncounted.
type Holdings struct {
	// Buffers, Bytes and Largest take in images.
	Buffers uint64 `json:"buffers"`
	Bytes   uint64 `json:"bytes"`
	Largest uint64 `json:"largest"`
	// Programs and Kernels are those that came from binaries.
	Programs uint64 `json:"programs"`
	Kernels  uint64 `json:"kernels"`
}

// RefusedImage is an image that was refused.
type RefusedImage struct {
	Format ImageFormat `json:"wanted"`
	// Extent is its width, height and depth, if it has two or three dimensions.
	Extent []uint64 `json:"extent,omitempty"`
	// Formats are those that exist for that kind of image and access.
	Formats []ImageFormat `json:"formats,omitempty"`
}

// ImageFormat is a channel order and a channel type, such as CL_RGBA and CL_FLOAT.
type ImageFormat struct {
	Order string `json:"channel_order"`
	Type  string `json:"channel_type"`
}

// Untimed is why an event has no profiling times.
type Untimed string

// The reasons.
const (
	UntimedQueue      Untimed = "queue"
	UntimedUnfinished Untimed = "unfinished"
	UntimedUserEvent  Untimed = "user-event"
)
