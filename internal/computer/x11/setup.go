package x11

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const cookieScheme = "MIT-MAGIC-COOKIE-1"

// findCookie reads an Xauthority file: entries of a family and four counted strings, with the high byte first.
func findCookie(file []byte, host string, display int) []byte {
	const familyLocal, familyWild = 256, 65535
	for len(file) >= 2 {
		family := binary.BigEndian.Uint16(file)
		file = file[2:]
		var address, number, scheme, cookie string
		for _, field := range []*string{&address, &number, &scheme, &cookie} {
			if len(file) < 2 || len(file)-2 < int(binary.BigEndian.Uint16(file)) {
				return nil
			}
			end := 2 + int(binary.BigEndian.Uint16(file))
			*field, file = string(file[2:end]), file[end:]
		}
		if (family == familyWild || family == familyLocal && address == host) && (number == "" || number == strconv.Itoa(display)) && scheme == cookieScheme {
			return []byte(cookie)
		}
	}
	return nil
}

// greet agrees on version 11 of the protocol, with the low byte first.
func (d *Display) greet(cookie []byte, screen int) error {
	var scheme []byte
	if cookie != nil {
		scheme = []byte(cookieScheme)
	}
	d.queued, _ = binary.Append(nil, binary.LittleEndian, []uint16{'l', 11, 0, uint16(len(scheme)), uint16(len(cookie)), 0})
	d.queued = padded(append(padded(append(d.queued, scheme...)), cookie...))
	head := make([]byte, 8)
	err := d.write()
	if err == nil {
		_, err = io.ReadFull(d.replies, head)
	}
	body := make([]byte, 4*int(binary.LittleEndian.Uint16(head[6:])))
	if err == nil {
		_, err = io.ReadFull(d.replies, body)
	}
	if err != nil {
		return err
	} else if head[0] != 1 {
		return fmt.Errorf("it does not let Pawl in (%s); XAUTHORITY must name a file with its cookie", strings.Trim(string(body), "\x00\n"))
	}
	d.setup, err = parseSetup(body, screen)
	return err
}

// setup is what matters of all that a server says of itself.
type setup struct {
	root              uint32
	firstKey, lastKey byte
	// The rest describes the root's pixels.
	bitsPerPixel int
	highFirst    bool
	masks        [3]uint32 // of red, green and blue; zero where colours come from a table
}

// These are laid out as the protocol has them.
type (
	wireSetup struct {
		_                                [16]byte
		VendorLength, _                  uint16
		Screens, Formats, ImageByteOrder byte
		_                                [3]byte
		FirstKey, LastKey                byte
		_                                [4]byte
	}
	wireFormat struct {
		Depth, BitsPerPixel byte
		_                   [6]byte
	}
	wireScreen struct {
		Root          uint32
		_             [28]byte
		Visual        uint32
		_             [2]byte
		Depth, Depths byte
	}
	wireDepth struct {
		_, Visuals uint16
		_          [4]byte
	}
	wireVisual struct {
		ID    uint32
		_     [4]byte
		Masks [3]uint32
		_     [4]byte
	}
)

func parseSetup(body []byte, screen int) (s setup, err error) {
	r := bytes.NewReader(body)
	read := func(into any) {
		if err == nil && binary.Read(r, binary.LittleEndian, into) != nil {
			err = errors.New("its description of itself is cut short")
		}
	}
	var head wireSetup
	read(&head)
	read(padded(make([]byte, head.VendorLength)))
	formats := make([]wireFormat, head.Formats)
	if read(formats); err == nil && screen >= int(head.Screens) {
		return s, fmt.Errorf("it has no screen %d", screen)
	}
	var root wireScreen
	for i := 0; i <= screen && err == nil; i++ {
		read(&root)
		for range root.Depths {
			var depth wireDepth
			for read(&depth); depth.Visuals > 0 && err == nil; depth.Visuals-- {
				var visual wireVisual
				if read(&visual); i == screen && visual.ID == root.Visual {
					s.masks = visual.Masks
				}
			}
		}
	}
	for _, f := range formats {
		if f.Depth == root.Depth {
			s.bitsPerPixel = int(f.BitsPerPixel)
		}
	}
	s.root, s.firstKey, s.lastKey, s.highFirst = root.Root, head.FirstKey, head.LastKey, head.ImageByteOrder != 0
	return s, err
}
