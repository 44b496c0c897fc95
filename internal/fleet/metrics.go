package fleet

import "time"

// Metrics is what one look found worth counting.
type Metrics struct {
	// ReadTFE is true if a list of runs succeeded, or if the deployment is not connected and has none to read.
	ReadTFE      bool
	OldestWait   time.Duration // of queued jobs in pools that are not in shadow mode
	OpenBreakers int
	DiedWithJob  int
	// FoundBySweep counts queued jobs of runs that no webhook had named.
	FoundBySweep int
}
