package run

import (
	"regexp"
	"time"
)

// The operations on locks. Only a cluster has them.
const (
	FindLocks Operation = "FindLocks"
	Unlock    Operation = "Unlock"
)

// Lock is a lock on a unit's state, as the backend describes it.
type Lock struct {
	ID string `json:"id"`
	// Who is user@host.
	Who   string    `json:"who,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Release means that an approval of this plan releases the lock.
	Release bool `json:"release,omitempty"`
}

var lockID = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.:]{0,127}$`)

// IsLockID reports whether id can name a lock. One that can is safe in a command line.
func IsLockID(id string) bool { return lockID.MatchString(id) }
