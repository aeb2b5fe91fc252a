package xclbin

import (
	"fmt"
	"slices"
	"time"
)

// layout is where a format's header and section table keep what all formats have.
type layout struct {
	headerSize int
	// lengthAt is the file's stated length. The time of its creation follows.
	lengthAt, modeAt int
	// countAt is the number of sections. Their table follows the header.
	countAt int
	// An entry starts with the section's kind, and ends with its offset and size.
	entrySize, entryNameAt int
}

var (
	current         = layout{headerSize: 456, lengthAt: 304, modeAt: 332, countAt: 448, entrySize: 40, entryNameAt: 4}
	sectionedLegacy = layout{headerSize: 120, lengthAt: 40, modeAt: 60, countAt: 112, entrySize: 56, entryNameAt: 12}
	fixedLegacy     = layout{headerSize: 160, lengthAt: 8, modeAt: 32}
)

// begin checks a header's own size and the length that it states, and reads the time and the mode.
func (r *reader) begin(header []byte, l layout) error {
	if err := r.cutOff(uint64(l.headerSize)); err != nil {
		return err
	}
	length := u64(header[l.lengthAt:])
	if length < uint64(l.headerSize) {
		return fmt.Errorf("is damaged: it states a length of %d bytes, less than its header", length)
	}
	const farFuture = 1 << 33
	if seconds := u64(header[l.lengthAt+8:]); seconds > 0 && seconds < farFuture {
		r.Created = time.Unix(int64(seconds), 0).UTC()
	}
	r.mode = u16(header[l.modeAt:])
	return r.cutOff(length)
}

func (r *reader) readTable(header []byte, l layout) error {
	const mostSections = 10000 // XRT's own limit
	const nameSize = 16
	count := u32(header[l.countAt:])
	if count > mostSections {
		return fmt.Errorf("is damaged: it claims %d sections", count)
	}
	table, err := r.bytes(uint64(l.headerSize), uint64(count)*uint64(l.entrySize))
	for entry := range slices.Chunk(table, l.entrySize) {
		r.Sections = append(r.Sections, Section{
			Kind:   kindName(u32(entry)),
			Name:   cString(entry[l.entryNameAt:][:nameSize]),
			Offset: u64(entry[l.entrySize-16:]),
			Size:   u64(entry[l.entrySize-8:]),
		})
	}
	return err
}

func (r *reader) readHeader(header []byte) error {
	const (
		signatureLengthAt, fillerAt = 8, 12
		timestampAt                 = 320
		patchAt, majorAt, minorAt   = 328, 330, 331
		shellAt, shellSize          = 352, 64
		uuidAt, uuidSize            = 416, 16
	)
	if err := r.begin(header, current); err != nil {
		return err
	}
	// Files from before signatures have a digest where the length is now, and no 0xFF after it.
	r.Signed = int32(u32(header[signatureLengthAt:])) > 0 && u32(header[fillerAt:]) == 0xFFFFFFFF
	r.ShellTimestamp = u64(header[timestampAt:])
	r.Shell = cString(header[shellAt:][:shellSize])
	r.Version = fmt.Sprintf("%d.%d.%d", header[majorAt], header[minorAt], u16(header[patchAt:]))
	if uuid := header[uuidAt:][:uuidSize]; [uuidSize]byte(uuid) != [uuidSize]byte{} {
		r.UUID = fmt.Sprintf("%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:])
	}
	return r.readTable(header, current)
}

func (r *reader) readSectionedLegacy(header []byte) error {
	if err := r.begin(header, sectionedLegacy); err != nil {
		return err
	}
	return r.readTable(header, sectionedLegacy)
}

// readFixedLegacy reads the oldest format, whose header has an offset and a size for each of six sections.
func (r *reader) readFixedLegacy(header []byte) error {
	const pairsAt, pairSize = 64, 16
	if err := r.begin(header, fixedLegacy); err != nil {
		return err
	}
	order := []string{"EMBEDDED_METADATA", "BITSTREAM", "CLEARING_BITSTREAM", "DRIVER", "DEBUG_DATA", "IPI_MAPPING"}
	for i, kind := range order {
		pair := header[pairsAt+pairSize*i:]
		if offset, size := u64(pair), u64(pair[8:]); size > 0 {
			r.Sections = append(r.Sections, Section{Kind: kind, Offset: offset, Size: size})
		}
	}
	return nil
}
