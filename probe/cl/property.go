package cl

import "slices"

// Depth is how much to ask of a device.
type Depth int

const (
	// Identity is the few queries that touch no hardware on any known driver.
	Identity Depth = iota
	// Limits adds what tables, kernels and requirements need.
	Limits
	// Everything is every property that the device should answer.
	Everything
)

// Property is one row of PlatformProperties or DeviceProperties.
type Property struct {
	Name string
	code uint32
	form form
	when condition
}

// condition decides from earlier answers whether a query is defined. A driver
// may answer one that is not, with nonsense or a crash.
type condition func(Properties) bool

// Applies reports whether to ask, given the answers to the rows above.
func (p Property) Applies(known Properties) bool { return p.when == nil || p.when(known) }

func (p Property) read(data []byte, err error) (Value, error) {
	if err != nil {
		return nil, err
	}
	return p.form.decode(data), nil
}

// DeviceQueries lists the properties of one depth, without those of the depths before it.
func DeviceQueries(depth Depth) []Property {
	return [...][]Property{identity, limits, details}[depth]
}

// DeviceProperties lists every device property.
func DeviceProperties() []Property { return slices.Concat(identity, limits, details) }

func since(version Version) condition {
	return func(p Properties) bool { return p.Version() >= version }
}

func has(extensions ...string) condition {
	return func(p Properties) bool { return p.Has(extensions...) }
}

func (c condition) and(other condition) condition {
	return func(p Properties) bool { return c(p) && other(p) }
}

func (c condition) or(other condition) condition {
	return func(p Properties) bool { return c(p) || other(p) }
}

func (c condition) not() condition { return func(p Properties) bool { return !c(p) } }

func nonzero(name string) condition {
	return func(p Properties) bool { return p.Bool(name) || p.Number(name) > 0 }
}

var (
	isGPU         condition = func(p Properties) bool { return p.Type() == GPU }
	images                  = nonzero("CL_DEVICE_IMAGE_SUPPORT")
	nvidia                  = has("cl_nv_device_attribute_query")
	amd                     = has("cl_amd_device_attribute_query")
	amdGPU                  = amd.and(isGPU)
	intelGPU                = has("cl_intel_device_attribute_query").and(isGPU)
	intelUSM                = has("cl_intel_unified_shared_memory")
	intelAVC                = has("cl_intel_device_side_avc_motion_estimation")
	armScheduling           = has("cl_arm_scheduling_controls")
	deviceUUID              = has("cl_khr_device_uuid")
	withVersions            = since(30).or(has("cl_khr_extended_versioning"))
	halfFloat               = has("cl_khr_fp16")
	doubleFloat             = has("cl_khr_fp64", "cl_amd_fp64")
	atomicFloat             = has("cl_ext_float_atomics")
	dotProduct              = has("cl_khr_integer_dot_product")
)
