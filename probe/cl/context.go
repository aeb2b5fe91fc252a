package cl

import "slices"

// Context is a context and an in-order queue on one device. It owns all that
// is created from it.
type Context struct {
	*api
	platform, device, handle, queue uintptr
	owned                           []object
}

type object struct {
	release entry
	handle  uintptr
}

// NewContext creates a context and its queue.
func (d Device) NewContext() (*Context, error) {
	const contextPlatform = 0x1084
	c := &Context{api: d.Platform.api, platform: d.Platform.handle, device: d.handle}
	properties := words(contextPlatform, d.Platform.handle, 0)
	var err error
	c.handle, err = c.own(createContext, releaseContext, properties, word(1), words(c.device), null, null)
	if err != nil {
		return nil, err
	}
	c.queue, err = c.own(createCommandQueue, releaseCommandQueue, word(c.handle), word(c.device), null)
	return c, err
}

func (c *Context) own(create, release entry, args ...Argument) (uintptr, error) {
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
		_ = c.call(o.release, word(o.handle)) // nothing can be done about a refusal
	}
	c.owned = nil
}

// Memory is a buffer or an image.
type Memory struct {
	context *Context
	handle  uintptr
	size    int
	side    int // of an image, in pixels
}

const (
	memReadWrite   = 1 << 0
	memWriteOnly   = 1 << 1
	memReadOnly    = 1 << 2
	memCopyHostPtr = 1 << 5
)

var blocking = word(1)

// NewBuffer creates a buffer with nothing in it.
func (c *Context) NewBuffer(size int) (Memory, error) {
	handle, err := c.own(createBuffer, releaseMemObject, word(c.handle), word(memReadWrite), word(size), null)
	return Memory{context: c, handle: handle, size: size}, err
}

// BufferWith creates a buffer and writes data to it.
func (c *Context) BufferWith(data []byte) (Memory, error) {
	m, err := c.NewBuffer(len(data))
	if err != nil {
		return m, err
	}
	return m, m.Write(data)
}

// NewImage creates a square RGBA image of unsigned bytes, a format that every
// device with images must offer.
func (c *Context) NewImage(side int, pixels []byte, writable bool) (Memory, error) {
	const rgba, unsignedInt8 = 0x10B5, 0x10DA
	access := memReadOnly
	if writable {
		access = memWriteOnly
	}
	handle, err := c.own(createImage2D, releaseMemObject, word(c.handle), word(access|memCopyHostPtr),
		uint32s(rgba, unsignedInt8), word(side), word(side), null, in(pixels))
	return Memory{context: c, handle: handle, size: len(pixels), side: side}, err
}

// Write replaces the contents of a buffer.
func (m Memory) Write(data []byte) error { return m.transfer(enqueueWriteBuffer, in(data)) }

func (m Memory) transfer(e entry, data Argument) error {
	c := m.context
	return c.call(e, word(c.queue), word(m.handle), blocking, null, word(m.size), data, null, null, null)
}

// ReadInto fills data, which has the buffer's size, with its contents.
func (m Memory) ReadInto(data []byte) error { return m.transfer(enqueueReadBuffer, out(data)) }

// Read returns the contents.
func (m Memory) Read() ([]byte, error) {
	c, data := m.context, make([]byte, m.size)
	if m.side == 0 {
		return data, m.ReadInto(data)
	}
	origin, region := words(0, 0, 0), words(m.side, m.side, 1)
	return data, c.call(enqueueReadImage, word(c.queue), word(m.handle), blocking, origin, region,
		null, null, out(data), null, null, null)
}

// CopyTo copies a buffer into another of the same size.
func (m Memory) CopyTo(target Memory) error {
	return m.context.run(enqueueCopyBuffer, word(m.handle), word(target.handle), null, null, word(m.size))
}

// Map lends a buffer's bytes to use, for reading and writing.
func (m Memory) Map(use func([]byte)) error {
	const readWrite = 1<<0 | 1<<1
	c := m.context
	address, err := c.create(enqueueMapBuffer, word(c.queue), word(m.handle), blocking, word(readWrite),
		null, word(m.size), null, null, null)
	if err != nil {
		return err
	}
	data := c.read(address, m.size)
	use(data)
	c.write(address, data)
	return c.run(enqueueUnmapMemObject, word(m.handle), word(address))
}

// EventStatus stands in an Error for a command that was accepted and then failed.
const EventStatus = "the command's event"

// run enqueues a command, waits for it and reads its event, because clFinish
// can return success after a command has failed.
func (c *Context) run(e entry, args ...Argument) error {
	const executionStatus = 0x11D3
	event := outWord(0)
	if err := c.call(e, slices.Concat([]Argument{word(c.queue)}, args, []Argument{null, null, event})...); err != nil {
		return err
	}
	err := c.call(finish, word(c.queue))
	if err != nil || event.number() == 0 {
		return err
	}
	c.owned = append(c.owned, object{releaseEvent, event.number()})
	value, err := c.info(getEventInfo, "CL_EVENT_COMMAND_EXECUTION_STATUS", 4,
		word(event.number()), word(executionStatus))
	if err != nil {
		return err
	}
	// Some drivers mark an event complete a moment after clFinish, so only an error counts.
	return errorOf(EventStatus, min(Status(unsigned(value)), Success))
}
