package media

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode
)

const (
	// What is read. A small file can claim any number of pixels.
	maxImageFile = 32 * megabyte
	maxPixels    = 52_000_000

	// What is sent. Anthropic takes 2000 pixels a side once a request has over
	// 20 images, and 5 MB after base64 has added a third.
	maxSide  = 2000
	maxImage = 3 * megabyte
)

// fitImage returns an image as it is if every provider takes it, and otherwise a version that they do.
func fitImage(kind string, data []byte) (string, []byte, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return "", nil, damaged(err)
	}
	if pixels := int64(size.Width) * int64(size.Height); pixels < 1 || pixels > maxPixels {
		return "", nil, fmt.Errorf("the image is %d by %d pixels, and the limit is %d million in all; scale it first",
			size.Width, size.Height, maxPixels/1_000_000)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return "", nil, damaged(err)
	}
	// Not every provider takes a GIF, so its first frame goes as a PNG.
	if kind != typeGIF && len(data) <= maxImage && max(size.Width, size.Height) <= maxSide {
		return kind, data, nil
	}

	img = Shrink(img, maxSide)
	var out bytes.Buffer
	if kind == typeJPEG {
		img = upright(img, orientation(data))
	} else if err := png.Encode(&out, img); err != nil || out.Len() <= maxImage {
		return typePNG, out.Bytes(), err // lossless where it fits, for the text in screenshots
	}
	for side := maxSide; ; side = side * 3 / 4 {
		out.Reset()
		err := jpeg.Encode(&out, onWhite(Shrink(img, side)), &jpeg.Options{Quality: 85})
		if err != nil || out.Len() <= maxImage {
			return typeJPEG, out.Bytes(), err
		}
	}
}

func damaged(err error) error {
	return fmt.Errorf("the image is damaged or of an unusual kind (%w); save it again as PNG or JPEG", err)
}

// Shrink scales img down until no side is longer than side. It at most halves
// at a time, at which the fast scaler still takes in every pixel; the better
// scalers need hundreds of megabytes for a photograph.
func Shrink(img image.Image, side int) image.Image {
	w, h := img.Bounds().Dx(), img.Bounds().Dy()
	long := max(w, h)
	for next := long; next > side; {
		next = max(side, (next+1)/2)
		small := image.NewRGBA(image.Rect(0, 0, max(w*next/long, 1), max(h*next/long, 1)))
		draw.ApproxBiLinear.Scale(small, small.Bounds(), img, img.Bounds(), draw.Src, nil)
		img = small
	}
	return img
}

// onWhite fills in what is transparent, which JPEG would turn black.
func onWhite(img image.Image) image.Image {
	flat := image.NewRGBA(img.Bounds())
	draw.Draw(flat, flat.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Bounds(), img, img.Bounds().Min, draw.Over)
	return flat
}
