package xclbin

import (
	"fmt"
	"slices"
	"time"
)

// begin checks a header's own size and the length that it states, and reads what follows that length.
func (r *reader) begin(header []byte, size, lengthAt, modeAt int) error {
	if err := r.cutOff(uint64(size)); err != nil {
		return err
	}
	if length := u64(header[lengthAt:]); length < uint64(size) {
		return fmt.Errorf("is damaged: it states a length of %d bytes, less than its header", length)
	}
	if seconds := u64(header[lengthAt+8:]); seconds > 0 && seconds < 1<<33 {
		r.Created = time.Unix(int64(seconds), 0).UTC()
	}
	r.mode = u16(header[modeAt:])
	return r.cutOff(u64(header[lengthAt:]))
}

func (r *reader) readTable(offset uint64, count uint32, entrySize, nameAt int) error {
	const mostSections = 10000 // XRT's own limit
	if count > mostSections {
		return fmt.Errorf("is damaged: it claims %d sections", count)
	}
	table, err := r.bytes(offset, uint64(count)*uint64(entrySize))
	for entry := range slices.Chunk(table, entrySize) {
		r.Sections = append(r.Sections, Section{kindName(u32(entry)), cString(entry[nameAt:][:16]), u64(entry[entrySize-16:]), u64(entry[entrySize-8:])})
	}
	return err
}

func (r *reader) readHeader(header []byte) error {
	const size = 456
	if err := r.begin(header, size, 304, 332); err != nil {
		return err
	}
	// Files from before signatures have a digest where the length is now, and no 0xFF after it.
	r.Signed = int32(u32(header[8:])) > 0 && u32(header[12:]) == 0xFFFFFFFF
	r.ShellTimestamp, r.Shell = u64(header[320:]), cString(header[352:416])
	r.Version = fmt.Sprintf("%d.%d.%d", header[330], header[331], u16(header[328:]))
	if uuid := header[416:432]; u64(uuid)|u64(uuid[8:]) != 0 {
		r.UUID = fmt.Sprintf("%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:])
	}
	return r.readTable(size, u32(header[448:]), 40, 4)
}

func (r *reader) readSectionedLegacy(header []byte) error {
	const size = 120
	if err := r.begin(header, size, 40, 60); err != nil {
		return err
	}
	return r.readTable(size, u32(header[112:]), 56, 12)
}

func (r *reader) readFixedLegacy(header []byte) error {
	if err := r.begin(header, 160, 8, 32); err != nil {
		return err
	}
	for i, kind := range []string{"EMBEDDED_METADATA", "BITSTREAM", "CLEARING_BITSTREAM", "DRIVER", "DEBUG_DATA", "IPI_MAPPING"} {
		if part := header[64+16*i:]; u64(part[8:]) > 0 {
			r.Sections = append(r.Sections, Section{Kind: kind, Offset: u64(part), Size: u64(part[8:])})
		}
	}
	return nil
}
