package feishu

import (
	"encoding/binary"
	"errors"
	"strconv"
)

// A frame is the long connection's one Protocol Buffers message, with the fields that a client reads or must send back.
type frame struct {
	seq, log, service, method uint64
	headers                   [][2]string
	payload                   []byte
	logID                     []byte
}

// The numbers of the fields, and the methods.
const (
	fieldSeq, fieldLog, fieldService, fieldMethod, fieldHeader, fieldPayload, fieldLogID = 1, 2, 3, 4, 5, 8, 9

	control, data = 0, 1
)

// The wire types. The message has no fields of the others.
const varint, delimited = 0, 2

var errFrame = errors.New("a frame cannot be read")

func (f frame) header(key string) string {
	for _, h := range f.headers {
		if h[0] == key {
			return h[1]
		}
	}
	return ""
}

func (f frame) number(key string) int {
	n, _ := strconv.Atoi(f.header(key))
	return n
}

func (f frame) encode() (b []byte) {
	for i, n := range []uint64{f.seq, f.log, f.service, f.method} { // which are required, even if zero
		b = binary.AppendUvarint(append(b, byte(fieldSeq+i)<<3|varint), n)
	}
	for _, h := range f.headers {
		b = appendBytes(b, fieldHeader, appendBytes(appendBytes(nil, 1, []byte(h[0])), 2, []byte(h[1])))
	}
	return appendBytes(appendBytes(b, fieldPayload, f.payload), fieldLogID, f.logID)
}

func appendBytes(b []byte, field byte, value []byte) []byte {
	return append(binary.AppendUvarint(append(b, field<<3|delimited), uint64(len(value))), value...)
}

func decode(b []byte) (f frame, _ error) {
	err := eachField(b, func(field, n uint64, value []byte) (err error) {
		switch field {
		case fieldSeq:
			f.seq = n
		case fieldLog:
			f.log = n
		case fieldService:
			f.service = n
		case fieldMethod:
			f.method = n
		case fieldPayload:
			f.payload = value
		case fieldLogID:
			f.logID = value
		case fieldHeader:
			var h [2]string
			err = eachField(value, func(field, _ uint64, value []byte) error {
				if field == 1 || field == 2 {
					h[field-1] = string(value)
				}
				return nil
			})
			f.headers = append(f.headers, h)
		}
		return err
	})
	return f, err
}

func eachField(b []byte, visit func(field, n uint64, value []byte) error) error {
	for len(b) > 0 {
		tag, size := binary.Uvarint(b)
		if size <= 0 {
			return errFrame
		}
		n, more := binary.Uvarint(b[size:])
		if more <= 0 {
			return errFrame
		}
		var value []byte
		if b = b[size+more:]; tag&7 == delimited && n <= uint64(len(b)) {
			value, b = b[:n], b[n:]
		} else if tag&7 != varint {
			return errFrame
		}
		if err := visit(tag>>3, n, value); err != nil {
			return err
		}
	}
	return nil
}
