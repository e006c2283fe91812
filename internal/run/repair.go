package run

// Repair is how a plan departs from making all of the configuration real.
type Repair struct {
	// Target and Replace are addresses, as OpenTofu's options of those names take them.
	Target  []string `json:"target,omitempty"`
	Replace []string `json:"replace,omitempty"`
	// RefreshOnly plans only to record in the state what has changed outside.
	RefreshOnly bool `json:"refresh_only,omitempty"`
}
