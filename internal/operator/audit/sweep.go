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
			errs = append(errs, l.sweepDay(ctx, day))
			day = nil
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

// sweepDay takes the keys of one environment's day.
func (l *Log) sweepDay(ctx context.Context, keys []string) error {
	end := endOfDay(keys[0])
	if l.outlived(end) {
		return l.deleteAll(ctx, keys)
	}
	if len(keys) == 1 || time.Now().Before(end) {
		return nil
	}
	// A damaged blob stays, as the sign that records are missing.
	readable := slices.DeleteFunc(keys, func(key string) bool {
		return l.store.Get(ctx, key, io.Discard) != nil
	})
	if len(readable) < 2 {
		return nil
	}
	if err := l.merge(ctx, readable); err != nil {
		return err
	}
	return l.deleteAll(ctx, readable)
}

func (l *Log) deleteAll(ctx context.Context, keys []string) error {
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
		for _, key := range keys {
			if err := l.store.Get(ctx, key, parts); err != nil {
				_ = parts.CloseWithError(err)
				return
			}
		}
		_ = parts.Close()
	}()
	return l.store.Put(ctx, path.Join(path.Dir(keys[0]), "000000-"+rand.Text()+extension), merged)
}
