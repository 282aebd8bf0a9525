package experiment

// These start the stored text of a fault that is not the fault of the service that
// recorded it. Every data directory holds them, so they never change.
const (
	// CutOffPrefix is for a model call that its caller gave up, as at a deadline.
	CutOffPrefix = "cut off: "
	// JobFaultPrefix is for a lease whose own job faulted the card.
	JobFaultPrefix = "the job caused "
)
