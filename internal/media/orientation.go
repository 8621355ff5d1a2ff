package media

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation returns the Exif orientation of a JPEG, or 1, which is upright.
// Cameras store pixels as the sensor saw them, and encoding again loses the tag.
func orientation(jpeg []byte) int {
	const tagOrientation, entrySize = 0x0112, 12
	_, tiff, _ := bytes.Cut(jpeg[:min(len(jpeg), 128<<10)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := int64(order.Uint32(tiff[4:]))
	if start+2 > int64(len(tiff)) {
		return 1
	}
	entries := tiff[start+2:]
	for n := order.Uint16(tiff[start:]); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if order.Uint16(entries) == tagOrientation {
			return int(order.Uint16(entries[8:]))
		}
	}
	return 1
}

// upright undoes an Exif orientation.
func upright(img image.Image, orientation int) image.Image {
	if orientation < 2 || orientation > 8 {
		return img
	}
	from := img.Bounds()
	w, h := from.Dx(), from.Dy()
	transposed := orientation >= 5
	if transposed {
		w, h = h, w
	}
	// After any transposing, each group of four mirrors nothing, x, both, and y.
	mirror := (orientation - 1) % 4
	out := image.NewRGBA(image.Rect(0, 0, w, h))
	for y := range h {
		for x := range w {
			sx, sy := x, y
			if mirror == 1 || mirror == 2 {
				sx = w - 1 - x
			}
			if mirror >= 2 {
				sy = h - 1 - y
			}
			if transposed {
				sx, sy = sy, sx
			}
			out.Set(x, y, img.At(from.Min.X+sx, from.Min.Y+sy))
		}
	}
	return out
}
