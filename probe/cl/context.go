package cl

import (
	"slices"
	"unsafe"
)

// Context is a context and an in-order queue on one device. It owns all that
// is created from it.
type Context struct {
	*api
	device, handle, queue uintptr
	owned                 []object
}

type object struct {
	release entry
	handle  uintptr
}

// NewContext creates a context and its queue.
func (d Device) NewContext() (*Context, error) {
	const contextPlatform = 0x1084
	c := &Context{api: d.Platform.api, device: d.handle}
	properties := [...]uintptr{contextPlatform, d.Platform.handle, 0}
	var err error
	c.handle, err = c.own(createContext, releaseContext, uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&c.device)), 0, 0)
	if err != nil {
		return nil, err
	}
	c.queue, err = c.own(createCommandQueue, releaseCommandQueue, c.handle, c.device, 0)
	return c, err
}

//go:uintptrescapes
func (c *Context) own(create, release entry, args ...uintptr) (uintptr, error) {
	handle, err := c.create(create, args...)
	if err == nil {
		c.owned = append(c.owned, object{release, handle})
	}
	return handle, err
}

// Release frees the context and what it owns. It matters: some drivers, such as
// VC4CL, take memory from firmware that does not notice a process ending.
func (c *Context) Release() {
	for _, o := range slices.Backward(c.owned) {
		_ = c.call(o.release, o.handle) // nothing can be done about a refusal
	}
	c.owned = nil
}

// Memory is a buffer or an image.
type Memory struct {
	context *Context
	handle  uintptr
	size    uintptr
	side    uintptr // of an image, in pixels
}

const (
	memReadWrite   = 1 << 0
	memWriteOnly   = 1 << 1
	memReadOnly    = 1 << 2
	memCopyHostPtr = 1 << 5
	blocking       = 1
)

// NewBuffer creates a buffer and writes data to it.
func (c *Context) NewBuffer(data []byte) (Memory, error) {
	m := Memory{context: c, size: uintptr(len(data))}
	var err error
	if m.handle, err = c.own(createBuffer, releaseMemObject, c.handle, memReadWrite, m.size, 0); err != nil {
		return m, err
	}
	return m, c.call(enqueueWriteBuffer, c.queue, m.handle, blocking, 0, m.size, uintptr(unsafe.Pointer(&data[0])), 0, 0, 0)
}

// NewImage creates a square RGBA image of unsigned bytes, a format that every
// device with images must offer.
func (c *Context) NewImage(side int, pixels []byte, writable bool) (Memory, error) {
	const rgba, unsignedInt8 = 0x10B5, 0x10DA
	format := [...]uint32{rgba, unsignedInt8}
	access := uintptr(memReadOnly)
	if writable {
		access = memWriteOnly
	}
	m := Memory{context: c, size: uintptr(len(pixels)), side: uintptr(side)}
	var err error
	m.handle, err = c.own(createImage2D, releaseMemObject, c.handle, access|memCopyHostPtr,
		uintptr(unsafe.Pointer(&format)), m.side, m.side, 0, uintptr(unsafe.Pointer(&pixels[0])))
	return m, err
}

// Read returns the contents.
func (m Memory) Read() ([]byte, error) {
	c, data := m.context, make([]byte, m.size)
	if m.side == 0 {
		return data, c.call(enqueueReadBuffer, c.queue, m.handle, blocking, 0, m.size, uintptr(unsafe.Pointer(&data[0])), 0, 0, 0)
	}
	origin, region := [3]uintptr{}, [3]uintptr{m.side, m.side, 1}
	return data, c.call(enqueueReadImage, c.queue, m.handle, blocking,
		uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&region)), 0, 0, uintptr(unsafe.Pointer(&data[0])), 0, 0, 0)
}

// CopyTo copies a buffer into another of the same size.
func (m Memory) CopyTo(target Memory) error {
	return m.context.run(enqueueCopyBuffer, m.handle, target.handle, 0, 0, m.size)
}

// Map lends a buffer's bytes to use, for reading and writing.
func (m Memory) Map(use func([]byte)) error {
	const readWrite = 1<<0 | 1<<1
	c := m.context
	address, err := c.create(enqueueMapBuffer, c.queue, m.handle, blocking, readWrite, 0, m.size, 0, 0, 0)
	if err != nil {
		return err
	}
	use(unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), m.size)) // the driver's memory, not Go's
	return c.run(enqueueUnmapMemObject, m.handle, address)
}

// EventStatus stands in an Error for a command that was accepted and then failed.
const EventStatus = "the command's event"

// run enqueues a command, waits for it and reads its event, because clFinish
// can return success after a command has failed.
//
//go:uintptrescapes
func (c *Context) run(e entry, args ...uintptr) error {
	const executionStatus = 0x11D3
	function, err := c.prepare(e, "")
	if err != nil {
		return err
	}
	var event uintptr
	status := Status(invokeAfter(function, 0, append([]uintptr{c.queue}, args...), 0, 0, uintptr(unsafe.Pointer(&event))))
	if status != Success {
		return &Error{e.name, status}
	}
	if err := c.call(finish, c.queue); err != nil || event == 0 {
		return err
	}
	c.owned = append(c.owned, object{releaseEvent, event})
	value, err := c.info(getEventInfo, "CL_EVENT_COMMAND_EXECUTION_STATUS", 4, event, executionStatus)
	if err != nil {
		return err
	}
	// Some drivers mark an event complete a moment after clFinish, so only an error counts.
	return errorOf(EventStatus, min(Status(unsigned(value)), Success))
}
