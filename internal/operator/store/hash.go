package store

import (
	"context"
	"crypto/sha256"
	"io"

	"github.com/mcpenv/mcpenv/internal/run"
)

// An upload is hashed on its way in, so that sealing a plan need not read a gigabyte back.
// The hash is kept only in memory, and is used only while the bucket holds that very blob.

const (
	// rememberedHashes bounds the memory that hashes take to a few megabytes.
	rememberedHashes = 4096
	// minRememberedBytes leaves out the blobs that are as cheap to read as to identify.
	minRememberedBytes = 64 << 10
	// headBytes covers the header and the nonce of an age file.
	headBytes = 256
)

// blobID tells one write of a blob from any other, even of the same content:
// age draws a new key and nonce for each file, and both shape its head.
type blobID struct {
	head [headBytes]byte
	size int64
}

// Write takes the blob's encrypted bytes.
func (id *blobID) Write(p []byte) (int, error) {
	if id.size < headBytes {
		copy(id.head[id.size:], p)
	}
	id.size += int64(len(p))
	return len(p), nil
}

// knownHash is the hash of one blob's content.
type knownHash struct {
	blob blobID
	hash string
}

// putHashed is Put, and remembers the content's hash for Hash.
func (s *Store) putHashed(ctx context.Context, key string, content io.Reader) error {
	sum := sha256.New()
	id, err := s.put(ctx, key, io.TeeReader(content, sum))
	if err != nil {
		return err
	}
	if id.size >= minRememberedBytes {
		s.hashes.Add(key, knownHash{blob: id, hash: run.FormatHash(sum.Sum(nil))})
	}
	return nil
}

// Hash returns the hash of the artifact that is stored under the key now. It reads the
// artifact unless this process took its upload, so restarts and replicas need no care.
func (s *Store) Hash(ctx context.Context, key string) (string, error) {
	cached, _ := s.hashes.Get(key)
	if known, ok := cached.(knownHash); ok && s.holds(ctx, key, known.blob) {
		return known.hash, nil
	}
	sum := sha256.New()
	if err := s.Get(ctx, key, sum); err != nil {
		return "", err
	}
	return run.FormatHash(sum.Sum(nil)), nil
}

// holds reports whether that blob lies under the key. After a fault it
// says no, which leaves it to Get to try again and to name the cause.
func (s *Store) holds(ctx context.Context, key string, want blobID) bool {
	ctx, cancel := context.WithTimeout(ctx, s.stallTimeout)
	defer cancel()
	reader, err := s.bucket.NewRangeReader(ctx, key, 0, headBytes, nil)
	if err != nil {
		return false
	}
	defer reader.Close()
	stored := blobID{size: reader.Size()}
	_, err = io.ReadFull(reader, stored.head[:])
	return err == nil && stored == want
}
