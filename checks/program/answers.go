package program

import (
	"cmp"
	"slices"
	"strings"

	"cldoctor/probe/cl"
	"cldoctor/probe/facts"
)

// oddity says what is unusual about a property, or "".
type oddity func(p cl.Properties, name string) string

// oddities are the answers for which programs are known to decline a device.
var oddities = map[string]oddity{
	"CL_DEVICE_TYPE":                     notGPU,
	"CL_DEVICE_AVAILABLE":                denied("it says that it cannot be used"),
	"CL_DEVICE_COMPILER_AVAILABLE":       denied("it builds no source"),
	"CL_DEVICE_LINKER_AVAILABLE":         denied("it links no programs"),
	"CL_DEVICE_IMAGE_SUPPORT":            denied("programs that work on pictures need images"),
	"CL_DEVICE_ENDIAN_LITTLE":            denied("nearly all devices are little-endian"),
	"CL_DEVICE_GLOBAL_MEM_SIZE":          below(1<<30, "most devices have over 1 GiB"),
	"CL_DEVICE_MAX_MEM_ALLOC_SIZE":       below(256<<20, "most devices allow 256 MiB or more"),
	"CL_DEVICE_LOCAL_MEM_SIZE":           below(32<<10, "most devices have 32 KiB or more"),
	"CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE": below(64<<10, "most devices have 64 KiB or more"),
	"CL_DEVICE_MAX_WORK_GROUP_SIZE":      below(256, "most devices allow 256 or more"),
	"CL_DEVICE_MAX_COMPUTE_UNITS":        below(2, "most devices have several"),
	"CL_DEVICE_IMAGE2D_MAX_WIDTH":        below(8192, "most devices allow 8192 or more"),
	"CL_DEVICE_IMAGE2D_MAX_HEIGHT":       below(8192, "most devices allow 8192 or more"),
	"CL_DEVICE_ADDRESS_BITS":             below(64, "most devices have 64"),
	"CL_DEVICE_VERSION":                  oldVersion,
	"CL_DEVICE_OPENCL_C_VERSION":         oldVersion,
	"CL_PLATFORM_VERSION":                oldVersion,
	"CL_DEVICE_PROFILE":                  embedded,
	"CL_PLATFORM_PROFILE":                embedded,
	"CL_DEVICE_DOUBLE_FP_CONFIG":         noFlags,
	"CL_DEVICE_EXTENSIONS":               lacksCommonExtensions,
}

func when(odd bool, remark string) string {
	if odd {
		return remark
	}
	return ""
}

func denied(remark string) oddity {
	return func(p cl.Properties, name string) string { return when(p.Denies(name), remark) }
}

func below(usual uint64, remark string) oddity {
	return func(p cl.Properties, name string) string { return when(p.Number(name) < usual, remark) }
}

func notGPU(p cl.Properties, _ string) string {
	return when(p.Type() != cl.GPU, "many programs take only a GPU")
}

func oldVersion(p cl.Properties, name string) string {
	return when(cl.ParseVersion(p.Text(name)) < 12, "most programs need 1.2")
}

func embedded(p cl.Properties, _ string) string {
	return when(p.Embedded(), "most programs expect the full profile")
}

func noFlags(p cl.Properties, name string) string {
	return when(len(p.Flags(name)) == 0, "it has no double precision")
}

func lacksCommonExtensions(p cl.Properties, _ string) string {
	common := []string{"cl_khr_fp64", "cl_khr_byte_addressable_store", "cl_khr_global_int32_base_atomics"}
	lacking := slices.DeleteFunc(common, func(extension string) bool { return p.Has(extension) })
	return when(len(lacking) > 0, "it lacks "+strings.Join(lacking, ", "))
}

// describeQuestions gives the last few, and of the earlier ones those with an unusual answer.
// d has the answers that were too long to record, if it is known.
func describeQuestions(asked []facts.Question, d facts.Device) (lines []string) {
	const lastFew = 3
	for back := range asked {
		q := asked[len(asked)-1-back]
		answer, remark := describeAnswer(q, d)
		lead := "before that "
		switch {
		case back == 0:
			lead = "it last asked "
		case back >= lastFew && (remark == "" || q.Status != 0):
			continue
		case back >= lastFew:
			lead = "earlier "
		}
		lines = append(lines, lead+q.Property+": "+answer+when(remark != "", "; unusual: "+remark))
	}
	return lines
}

func describeAnswer(q facts.Question, d facts.Device) (answer, remark string) {
	if q.Status != 0 {
		return q.Status.String(), "the driver refused the question"
	}
	value := q.Answer
	if value == nil && d.Known() {
		value = d.Properties[q.Property]
	}
	if value == nil {
		return "an answer that was not recorded", ""
	}
	if odd := oddities[q.Property]; odd != nil {
		remark = odd(cl.Properties{q.Property: value}, q.Property)
	}
	if q.Answer == nil { // which can also be a UUID
		return "a long answer", remark
	}
	return cmp.Or(cl.PropertyNamed(q.Property).Describe(value), "nothing"), remark
}
