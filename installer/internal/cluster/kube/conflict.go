package kube

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// ErrChanged counts as a conflict. It is for an object that is found to have changed in another way than by a 409.
var ErrChanged = errors.New("the object keeps changing")

// IsConflict reports whether a request has lost a race with another writer.
func IsConflict(err error) bool {
	return Code(err) == http.StatusConflict || errors.Is(err, ErrChanged)
}

// maxRaces is how often a request may lose before it is given up.
const maxRaces = 30

// RetryOnConflict repeats an attempt for as long as it loses a race. On a retry the attempt has to read its object again.
// A busy controller may win many times in a row, so a 409 is also waited out for as long as patience says.
func RetryOnConflict(ctx context.Context, patience time.Duration, attempt func(isRetry bool) error) error {
	deadline := time.Now().Add(patience)
	for n := 1; ; n++ {
		err := attempt(n > 1)
		isOutlasting := Code(err) == http.StatusConflict && time.Now().Before(deadline)
		if !IsConflict(err) || n >= maxRaces && !isOutlasting {
			return err
		}
		// The first retries come at once: the longer the wait, the likelier another write.
		if err := Sleep(ctx, Backoff(n/3)/4); err != nil {
			return err
		}
	}
}
