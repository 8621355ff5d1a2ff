package tree

import "encoding/binary"

// AppendCache appends scanned entries to data with their stamps and all that lies
// below them, so that another process can go on from this scan.
func AppendCache(data []byte, entries []Entry) []byte {
	data = binary.LittleEndian.AppendUint64(data, uint64(len(entries)))
	for i := range entries {
		e := &entries[i]
		data = e.append(data)
		for _, n := range [...]int64{e.stamp.size, e.stamp.modified, e.stamp.changed, e.stamp.inode} {
			data = binary.LittleEndian.AppendUint64(data, uint64(n))
		}
		if e.Kind == Dir {
			data = AppendCache(data, e.dir.entries)
		}
	}
	return data
}

// DecodeCache undoes AppendCache.
func DecodeCache(data []byte) ([]Entry, error) {
	entries, rest, ok := cutCache(string(data), 0)
	if !ok || rest != "" {
		return nil, ErrMalformed
	}
	return entries, nil
}

func cutCache(data string, depth int) (entries []Entry, rest string, ok bool) {
	if len(data) < 8 || depth > maxDepth+1 {
		return nil, "", false
	}
	count, rest := number(data), data[8:]
	if count < 0 || count > int64(len(rest)/(fixedSize+stampSize)) {
		return nil, "", false
	}
	entries = make([]Entry, count)
	for i := range entries {
		e := &entries[i]
		if rest, ok = e.cut(rest); !ok || len(rest) < stampSize {
			return nil, "", false
		}
		e.stamp = stamp{number(rest), number(rest[8:]), number(rest[16:]), number(rest[24:])}
		rest = rest[stampSize:]
		if e.Kind == Dir {
			e.dir = new(listing)
			if e.dir.entries, rest, ok = cutCache(rest, depth+1); !ok {
				return nil, "", false
			}
		}
	}
	return entries, rest, true
}

func number(data string) int64 { return int64(binary.LittleEndian.Uint64([]byte(data[:8]))) }
