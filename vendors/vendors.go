// Package vendors lists what cldoctor knows of each maker. A new vendor is one
// package and one line here.
package vendors

import (
	"cldoctor/checks"
	"cldoctor/vendors/adreno"
	"cldoctor/vendors/amd"
	"cldoctor/vendors/intel"
	"cldoctor/vendors/mali"
	"cldoctor/vendors/mesa"
	"cldoctor/vendors/nvidia"
	"cldoctor/vendors/oclgrind"
	"cldoctor/vendors/pocl"
	"cldoctor/vendors/powervr"
	"cldoctor/vendors/vc4"
	"cldoctor/vendors/vivante"
	"cldoctor/vendors/xilinx"
)

// All lists the vendors. Their order has no bearing on a diagnosis.
var All = []*checks.Vendor{
	vc4.Vendor,
	vivante.Vendor,
	mali.Vendor,
	amd.Vendor,
	xilinx.Vendor,
	nvidia.Vendor,
	intel.Vendor,
	adreno.Vendor,
	powervr.Vendor,
	mesa.Vendor,
	pocl.Vendor,
	oclgrind.Vendor,
}
