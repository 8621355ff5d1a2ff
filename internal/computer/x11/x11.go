// Package x11 captures the screen of an X server on this machine, and works its pointer and keyboard through XTEST.
//
// It speaks the few requests that it needs itself. The bindings that exist register the whole
// protocol as any program that links them starts, and log to its standard error.
package x11

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// patience is how long the server has for an exchange. Another client can hold it up with a grab.
	patience = 20 * time.Second
	// maxReply holds the screen of three 8K monitors.
	maxReply = 400 << 20
)

// The opcodes of the core protocol.
const (
	getGeometry           = 14
	getInputFocus         = 43
	getImage              = 73
	queryExtension        = 98
	changeKeyboardMapping = 100
	getKeyboardMapping    = 101
)

// A Display is a connection to a server. It is not safe for concurrent use.
type Display struct {
	conn    net.Conn
	replies *bufio.Reader
	// queued are requests that have no reply. They go out in one write, so that a crash cannot part a release from its press.
	queued []byte

	setup
	xtest    byte
	keyboard *keyboard // once a key has been wanted
}

// Open connects to a display such as ":0", with the cookie that an Xauthority file has for it, if any.
func Open(ctx context.Context, name, authorityFile string) (*Display, error) {
	number, screen, err := ParseName(name)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", "/tmp/.X11-unix/X"+strconv.Itoa(number))
	if err != nil {
		return nil, fmt.Errorf("the display %s cannot be reached: %w", name, err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	authority, _ := os.ReadFile(authorityFile) // a server may let its own user in without
	host, _ := os.Hostname()
	d := &Display{conn: conn, replies: bufio.NewReader(conn)}
	if err = d.greet(findCookie(authority, host, number), screen); err == nil {
		d.xtest, err = d.extension("XTEST")
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the display %s: %w", name, err)
	}
	return d, nil
}

// ParseName returns the numbers in a name such as ":0" or ":1.0".
func ParseName(name string) (display, screen int, _ error) {
	numbers, isLocal := strings.CutPrefix(strings.TrimPrefix(name, "unix"), ":")
	first, second, hasScreen := strings.Cut(numbers, ".")
	if !hasScreen {
		second = "0"
	}
	d, errDisplay := strconv.ParseUint(first, 10, 16)
	s, errScreen := strconv.ParseUint(second, 10, 8)
	if !isLocal || errDisplay != nil || errScreen != nil {
		return 0, 0, fmt.Errorf("%.60q is no display of this machine, such as :0", name)
	}
	return int(d), int(s), nil
}

// Close gives the keyboard back as it was.
func (d *Display) Close() error {
	var err error
	if d.keyboard != nil {
		d.restoreKeyboard()
		err = d.flush()
	}
	return errors.Join(err, d.conn.Close())
}

// queue adds a request whose body is made of fields of a fixed size, and slices of those.
func (d *Display) queue(opcode, detail byte, fields ...any) {
	var body []byte
	for _, field := range fields {
		body, _ = binary.Append(body, binary.LittleEndian, field)
	}
	body = padded(body)
	d.queued = append(binary.LittleEndian.AppendUint16(append(d.queued, opcode, detail), uint16(1+len(body)/4)), body...)
}

func padded(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }

// ask sends what is queued and one more request, and returns the reply to that, which has at least 32 bytes.
func (d *Display) ask(opcode, detail byte, fields ...any) ([]byte, error) {
	d.queue(opcode, detail, fields...)
	if err := d.write(); err != nil {
		return nil, err
	}
	for {
		packet := make([]byte, 32)
		if _, err := io.ReadFull(d.replies, packet); err != nil {
			return nil, fmt.Errorf("the X server does not answer: %w", err)
		}
		switch size := 4 * int64(binary.LittleEndian.Uint32(packet[4:])); {
		case packet[0] == 0:
			return nil, fmt.Errorf("the X server refused a request of the type %d, with the error %d", packet[10], packet[1])
		case packet[0] != 1: // an event, as every client gets when the keyboard's map changes
		case size > maxReply:
			return nil, fmt.Errorf("the X server's reply has over %d MiB", maxReply>>20)
		default:
			packet = append(packet, make([]byte, size)...)
			_, err := io.ReadFull(d.replies, packet[32:])
			return packet, err
		}
	}
}

func (d *Display) write() error {
	_ = d.conn.SetDeadline(time.Now().Add(patience))
	_, err := d.conn.Write(d.queued)
	d.queued = nil
	return err
}

// flush returns once the server has done what is queued.
func (d *Display) flush() error {
	_, err := d.ask(getInputFocus, 0)
	return err
}

// extension returns the opcode of one.
func (d *Display) extension(name string) (byte, error) {
	reply, err := d.ask(queryExtension, 0, uint16(len(name)), uint16(0), []byte(name))
	if err != nil {
		return 0, err
	} else if reply[8] == 0 {
		return 0, fmt.Errorf("the X server lacks the extension %s", name)
	}
	return reply[9], nil
}
