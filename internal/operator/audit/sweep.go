package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"slices"
	"time"
)

// sweep deletes the days that are too old, and makes one blob of each other day that is over.
func (l *Log) sweep(ctx context.Context) error {
	var errs []error
	var day []string
	for key, err := range l.store.Walk(ctx, prefix) {
		if err != nil {
			return err
		}
		if len(day) > 0 && path.Dir(day[0]) != path.Dir(key) {
			errs, day = append(errs, l.sweepDay(ctx, day)), nil
		}
		if !endOfDay(key).IsZero() {
			day = append(day, key)
		}
	}
	if len(day) > 0 {
		errs = append(errs, l.sweepDay(ctx, day))
	}
	return errors.Join(errs...)
}

func (l *Log) sweepDay(ctx context.Context, keys []string) error {
	switch end := endOfDay(keys[0]); {
	case l.outlived(end):
	case len(keys) == 1 || time.Now().Before(end):
		return nil
	default:
		// A damaged blob stays, as the sign that records are missing.
		if keys = slices.DeleteFunc(keys, func(key string) bool { return l.store.Get(ctx, key, io.Discard) != nil }); len(keys) < 2 {
			return nil
		}
		if err := l.merge(ctx, keys); err != nil {
			return err
		}
	}
	for _, key := range keys {
		if err := l.store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// merge stores the blobs as one, under a name that no other replica would choose.
func (l *Log) merge(ctx context.Context, keys []string) error {
	merged, parts := io.Pipe()
	defer merged.Close()
	go func() {
		var err error
		for i := 0; i < len(keys) && err == nil; i++ {
			err = l.store.Get(ctx, keys[i], parts)
		}
		_ = parts.CloseWithError(err)
	}()
	return l.store.Put(ctx, path.Join(path.Dir(keys[0]), "000000-"+rand.Text()+extension), merged)
}
