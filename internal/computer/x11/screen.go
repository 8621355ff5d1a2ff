package x11

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"math/bits"
	"slices"
)

// Size returns that of the screen now, with all its monitors.
func (d *Display) Size(context.Context) (image.Point, error) {
	reply, err := d.ask(getGeometry, 0, d.root)
	if err != nil {
		return image.Point{}, err
	}
	return image.Pt(int(binary.LittleEndian.Uint16(reply[16:])), int(binary.LittleEndian.Uint16(reply[18:]))), nil
}

// Capture returns the screen, without the pointer.
func (d *Display) Capture(ctx context.Context) (image.Image, error) {
	const zPixmap, allPlanes = 2, ^uint32(0)
	size, err := d.Size(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := d.ask(getImage, zPixmap, d.root, []uint16{0, 0, uint16(size.X), uint16(size.Y)}, allPlanes)
	if err != nil {
		return nil, err
	}
	return d.decode(reply[32:], size)
}

func (s setup) decode(data []byte, size image.Point) (image.Image, error) {
	width := s.bitsPerPixel / 8
	if width < 2 || width > 4 || slices.Contains(s.masks[:], 0) {
		return nil, errors.New("the screen is not in true colour: give it a depth of 16, 24 or 30 bits")
	} else if size.X < 1 || size.Y < 1 || len(data)/size.Y < size.X*width {
		return nil, errors.New("the X server sent less than the screen")
	}
	img, stride := image.NewRGBA(image.Rectangle{Max: size}), len(data)/size.Y
	for y := range size.Y {
		for x := range size.X {
			var pixel uint32
			for i, b := range data[y*stride+x*width:][:width] {
				if s.highFirst {
					i = width - 1 - i
				}
				pixel |= uint32(b) << (8 * i)
			}
			out := img.Pix[img.PixOffset(x, y):]
			for i, mask := range s.masks {
				shift := bits.TrailingZeros32(mask)
				out[i] = byte((pixel & mask >> shift) * 255 / (mask >> shift))
			}
			out[3] = 255
		}
	}
	return img, nil
}
