package cl

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

// This file reads what another program asked of a driver.

func findProperty(matches func(Property) bool) (Property, bool) {
	for _, table := range [][]Property{PlatformProperties, identity, limits, details} {
		if i := slices.IndexFunc(table, matches); i >= 0 {
			return table[i], true
		}
	}
	return Property{}, false
}

// PropertyOf is the platform's or device's property with this code. An unknown one has its number for a name.
func PropertyOf(code uint32) (p Property, known bool) {
	p, known = findProperty(func(p Property) bool { return p.code == code })
	if !known {
		p.Name = fmt.Sprintf("0x%04X", code)
	}
	return p, known
}

// PropertyNamed is the platform's or device's property with this name.
func PropertyNamed(name string) Property {
	p, _ := findProperty(func(p Property) bool { return p.Name == name })
	p.Name = name
	return p
}

// Excerpt decodes the start of an answer that had room for so many bytes. It gives nil
// if that is not all of it, and for the forms of a fixed size, which include the UUIDs.
func (p Property) Excerpt(start []byte, room int) Value {
	if p.form.decode == nil || p.form.size != 0 {
		return nil
	}
	value := p.form.decode(start)
	_, isText := as[string](value)
	if room > len(start) && (!isText || !bytes.Contains(start, []byte{0})) {
		return nil
	}
	return value
}

// TypeOf is the kind of a device with these bits of a cl_device_type.
func TypeOf(bits uint32) DeviceType {
	return Properties{"CL_DEVICE_TYPE": deviceType.decode(binary.NativeEndian.AppendUint32(nil, bits))}.Type()
}

// TypesIn lists the kinds of device that a search with these bits can find.
func TypesIn(bits uint32) (types []DeviceType) {
	const anyDefault = 1
	for bit := uint32(2); bit <= 16; bit <<= 1 {
		if bits&(bit|anyDefault) != 0 {
			types = append(types, TypeOf(bit))
		}
	}
	return types
}
