package media

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

const (
	maxPDF      = 10 * megabyte // in base64, well inside Gemini's 20 MB for a request
	maxPages    = 100           // Anthropic's limit
	maxInflated = 32 * megabyte
)

// checkPDF looks for the faults that providers refuse. It does not parse the document.
func checkPDF(data []byte) error {
	const wayOut = "extract its text, for example with pdftotext"
	if !bytes.Contains(data[max(len(data)-4096, 0):], []byte("%%EOF")) {
		return errors.New("the PDF is cut short or damaged; get a whole copy")
	}
	if regexp.MustCompile(`/Encrypt\s*(<<|\d+\s+\d+\s+R)`).Match(data) {
		return errors.New("the PDF is encrypted; decrypt it, or " + wayOut)
	}
	if n := countPages(data); n > maxPages {
		return fmt.Errorf("the PDF has %d pages, and the limit is %d; split it, or %s", n, maxPages, wayOut)
	}
	return nil
}

// countPages returns the highest count in the page tree, which is its root's, or 0.
func countPages(data []byte) (pages int) {
	node := regexp.MustCompile(`/Type\s*/Pages\b`)
	count := regexp.MustCompile(`/Count\s+(\d+)`)
	for _, objects := range [][]byte{data, packedObjects(data)} {
		// A node of the tree seldom holds a dictionary, so it ends at the first >>.
		for dict := range bytes.SplitSeq(objects, []byte(">>")) {
			if m := count.FindSubmatch(dict); m != nil && node.Match(dict) {
				n, _ := strconv.Atoi(string(m[1])) // too large a number gives the largest
				pages = max(pages, n)
			}
		}
	}
	return pages
}

// packedObjects returns the content of the compressed streams in which newer PDFs keep their objects.
func packedObjects(data []byte) []byte {
	var out bytes.Buffer
	for _, section := range bytes.Split(data, []byte("/ObjStm"))[1:] {
		_, stream, _ := bytes.Cut(section, []byte("stream"))
		if r, err := zlib.NewReader(bytes.NewReader(bytes.TrimLeft(stream, "\r\n"))); err == nil {
			_, _ = io.CopyN(&out, r, int64(maxInflated-out.Len())) // a part is better than nothing
		}
	}
	return out.Bytes()
}
