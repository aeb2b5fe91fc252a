/* What there is, to record beside what a failed call asked for. */
#include "history.h"

#include <stdlib.h>
#include <string.h>

static void put_program_text(const char *key, handle program, cl_uint what)
{
	char *text = ask_all("clGetProgramInfo", program, what);
	put_text(key, text);
	free(text);
}

/* It comes last, since it is the longest and the record may be cut. */
void put_source(handle program) { put_program_text("source", program, 0x1164); }

void put_kernel_names(handle program)
{
	put_program_text("kernel_names", program, 0x1168);
	put_source(program); /* before OpenCL 1.2 nothing else has the names */
}

void put_image(handle context, cl_flags flags, const cl_uint *format, cl_uint type, size_t width, size_t height, size_t depth)
{
	enum { ACCESS = 7, MOST = 256 };
	cl_int (*query)(handle, cl_flags, cl_uint, cl_uint, void *, cl_uint *) = sibling("clGetSupportedImageFormats");
	cl_uint formats[MOST][2], count = 0;
	if (!format || !context_device(context))
		return;
	put_device(context_device(context));
	put_number("format", format[0]);
	put_number("format", format[1]);
	put_sizes("extent", (size_t[]){width, height, depth}, type == 0x10F2 ? 3 : type == 0x10F1 ? 2 : 0);
	if (query && query(context, flags & ACCESS ? flags & ACCESS : 1, type, MOST, formats, &count) == 0)
		for (cl_uint i = 0; i < 2 * count && i < 2 * MOST; i++)
			put_number("formats", formats[i / 2][i % 2]);
}

void put_described_image(handle context, cl_flags flags, const void *format, const void *shape)
{
	const struct { cl_uint type; size_t width, height, depth; } *described = shape;
	if (described)
		put_image(context, flags, format, described->type, described->width, described->height, described->depth);
}

void put_module(handle context, const void *il, size_t size)
{
	uint32_t header[2] = {0, 0};
	put_device(context_device(context));
	if (il && size >= sizeof header)
		memcpy(header, il, sizeof header);
	if (header[0] == 0x07230203)
		put_number("spirv", header[1]);
}

void put_profiling(handle event, cl_int status)
{
	enum { NOT_AVAILABLE = -7, PROFILING = 2 };
	handle queue;
	cl_flags properties;
	cl_int stage;
	if (status != NOT_AVAILABLE || !ask("clGetEventInfo", event, 0x11D0, sizeof queue, &queue))
		return;
	if (!queue)
		put_text("untimed", "user-event");
	else if (ask("clGetCommandQueueInfo", queue, 0x1093, sizeof properties, &properties) && !(properties & PROFILING))
		put_text("untimed", "queue");
	else if (ask("clGetEventInfo", event, 0x11D3, sizeof stage, &stage) && stage >= 0) /* it can have ended since */
		put_text("untimed", "unfinished");
}
