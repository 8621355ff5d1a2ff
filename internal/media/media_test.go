package media

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func encode(t testing.TB, kind string, img image.Image) []byte {
	var out bytes.Buffer
	var err error
	switch kind {
	case typePNG:
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, img)
	case typeJPEG:
		err = jpeg.Encode(&out, img, nil)
	case typeGIF:
		err = gif.Encode(&out, img, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func blank(w, h int) *image.Gray { return image.NewGray(image.Rect(0, 0, w, h)) }

// turned adds an Exif orientation to a JPEG.
func turned(data []byte, orientation byte) []byte {
	exif := "Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(orientation)) + "\x00\x00"
	return slices.Concat(data[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, []byte(exif), data[2:])
}

const (
	onePixelWebP = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	smallPDF     = "%PDF-1.4\n1 0 obj<</Type/Pages/Count 3>>endobj 2 0 obj<</Type/Outlines/Count 500>>endobj\n%%EOF\n"
)

func TestWhatProvidersAcceptIsLoadedUntouched(t *testing.T) {
	for kind, data := range map[string][]byte{
		typePNG: encode(t, typePNG, blank(2000, 3)), typeJPEG: encode(t, typeJPEG, blank(3, 3)),
		typeWebP: []byte(onePixelWebP), typePDF: []byte(smallPDF),
	} {
		path := filepath.Join(t.TempDir(), "misnamed.txt")
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		if f, err := Load(path); err != nil || f.Name != "misnamed.txt" || f.Type != kind || !bytes.Equal(f.Data, data) {
			t.Errorf("%s: got %s, %v", kind, f.Type, err)
		}
	}
}

func TestOtherImagesAreMadeToFit(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 950, 950))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for name, c := range map[string]struct {
		data []byte
		kind string
		w, h int
	}{
		"wide":   {encode(t, typePNG, blank(9000, 90)), typePNG, 2000, 20},
		"a line": {encode(t, typePNG, blank(1, 5000)), typePNG, 1, 2000},
		"heavy":  {encode(t, typePNG, noise), typeJPEG, 950, 950},
		"a GIF":  {encode(t, typeGIF, blank(5, 5)), typePNG, 5, 5},
		"turned": {turned(encode(t, typeJPEG, blank(4000, 40)), 6), typeJPEG, 20, 2000},
	} {
		f, err := Read(name, bytes.NewReader(c.data))
		size, _, _ := image.DecodeConfig(bytes.NewReader(f.Data))
		if err != nil || f.Type != c.kind || TypeOf(f.Data) != c.kind || size.Width != c.w || size.Height != c.h || len(f.Data) > maxImage {
			t.Errorf("%s: got %s, %d by %d, %d bytes, %v", name, f.Type, size.Width, size.Height, len(f.Data), err)
		}
	}
}

func TestEachOrientationPutsTheFirstPixelInItsCorner(t *testing.T) {
	img := blank(3, 2)
	img.Set(0, 0, color.White)
	for orientation, want := range map[int]image.Point{1: {}, 2: {2, 0}, 3: {2, 1}, 4: {0, 1}, 5: {}, 6: {1, 0}, 7: {1, 2}, 8: {0, 2}} {
		if r, _, _, _ := upright(img, orientation).At(want.X, want.Y).RGBA(); r == 0 {
			t.Errorf("orientation %d", orientation)
		}
	}
}

func TestWhatProvidersRefuseIsRefusedWithTheReason(t *testing.T) {
	bomb := encode(t, typeGIF, blank(1, 1))
	binary.LittleEndian.PutUint32(bomb[6:], 0xffff_ffff)
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write([]byte("<< /Count 101 /Kids [] /Type /Pages >>"))
	z.Close()
	for want, data := range map[string]string{
		"damaged":          string(encode(t, typePNG, blank(50, 50))[:50]),
		"65535 by 65535":   string(bomb),
		"cut short":        smallPDF[:30],
		"encrypted":        smallPDF + "trailer<</Encrypt 5 0 R>>%%EOF",
		"has 101 pages":    "%PDF-1.5\n<</Type/ObjStm>>stream\r\n" + packed.String() + "endstream %%EOF",
		"limit of 10 MB":   smallPDF + strings.Repeat(" ", maxPDF),
		"not a PNG, JPEG,": "RIFF....WAVE",
	} {
		if _, err := Read("f", strings.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := Load("media.go"); !errors.Is(err, ErrNotMedia) {
		t.Errorf("got %v", err)
	}
}

func FuzzMetadataIsReadWithoutPanic(f *testing.F) {
	f.Add(turned([]byte("\xff\xd8"), 6))
	f.Add([]byte(smallPDF + "/ObjStm stream\nx\x9c"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		upright(blank(2, 1), orientation(data))
		_ = checkPDF(data)
	})
}
