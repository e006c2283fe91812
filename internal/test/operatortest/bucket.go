package operatortest

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing/iotest"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"

	"github.com/mcpenv/mcpenv/internal/test/mcptest"
)

// faultyBucket is the plane's volume, with the faults that tests ask for.
type faultyBucket struct {
	// Bucket is nil. It stands for the methods that the store does not call.
	driver.Bucket
	volume *blob.Bucket
	// faults holds a *Fault by a part of the keys that it strikes.
	faults sync.Map
}

// Fault resets the connection half-way through each read, or with Hangs makes every read and write wait.
type Fault struct {
	Hangs   bool
	strikes atomic.Int32
	over    chan struct{}
}

// Strike begins a fault for the keys that hold part, and returns the function that ends it.
func (s *Site) Strike(part string, f *Fault) (heal func()) {
	f.over = make(chan struct{})
	s.bucket.faults.Store(part, f)
	heal = sync.OnceFunc(func() {
		s.bucket.faults.Delete(part)
		close(f.over)
	})
	s.T.Cleanup(heal)
	return heal
}

func (b *faultyBucket) faultAt(key string) *Fault {
	for part, f := range b.faults.Range {
		if strings.Contains(key, part.(string)) {
			return f.(*Fault)
		}
	}
	return nil
}

// await heeds no deadline, like a volume that hangs.
func (b *faultyBucket) await(key string) {
	if f := b.faultAt(key); f != nil && f.Hangs {
		f.strikes.Add(1)
		<-f.over
	}
}

func (b *faultyBucket) NewRangeReader(ctx context.Context, key string, offset, length int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	b.await(key)
	stored, err := b.volume.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, err
	}
	reader := blobReader{stored, stored}
	if f := b.faultAt(key); f != nil && !f.Hangs {
		f.strikes.Add(1)
		reader.content = io.MultiReader(io.LimitReader(stored, stored.Size()/2), iotest.ErrReader(syscall.ECONNRESET))
	}
	return reader, nil
}

type blobReader struct {
	*blob.Reader
	content io.Reader
}

func (r blobReader) Read(p []byte) (int, error) { return r.content.Read(p) }

func (r blobReader) Attributes() *driver.ReaderAttributes {
	return &driver.ReaderAttributes{Size: r.Size()}
}

func (b *faultyBucket) NewTypedWriter(ctx context.Context, key, contentType string, _ *driver.WriterOptions) (driver.Writer, error) {
	b.await(key)
	return b.volume.NewWriter(ctx, key, &blob.WriterOptions{ContentType: contentType})
}

func (b *faultyBucket) Copy(ctx context.Context, to, from string, _ *driver.CopyOptions) error {
	b.await(from)
	return b.volume.Copy(ctx, to, from, nil)
}

func (b *faultyBucket) Attributes(ctx context.Context, key string) (*driver.Attributes, error) {
	_, err := b.volume.Attributes(ctx, key)
	return &driver.Attributes{}, err
}

func (b *faultyBucket) ListPaged(ctx context.Context, options *driver.ListOptions) (*driver.ListPage, error) {
	token := options.PageToken
	if len(token) == 0 {
		token = blob.FirstPageToken
	}
	objects, next, err := b.volume.ListPage(ctx, token, options.PageSize, &blob.ListOptions{Prefix: options.Prefix})
	page := &driver.ListPage{NextPageToken: next}
	for _, object := range objects {
		page.Objects = append(page.Objects, &driver.ListObject{Key: object.Key, Size: object.Size})
	}
	return page, err
}

func (b *faultyBucket) Delete(ctx context.Context, key string, _ *driver.DeleteOptions) error {
	return b.volume.Delete(ctx, key)
}

func (*faultyBucket) ErrorCode(err error) gcerrors.ErrorCode { return gcerrors.Code(err) }

// AwaitStrikes waits until the fault has struck so many times.
func (s *Site) AwaitStrikes(f *Fault, want int32) {
	s.T.Helper()
	mcptest.Eventually(s.T, func() error {
		if got := f.strikes.Load(); got < want {
			return fmt.Errorf("the fault has struck %d times, want %d", got, want)
		}
		return nil
	})
}
